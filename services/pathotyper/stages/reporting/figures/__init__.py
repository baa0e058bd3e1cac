"""The report's pictures, as image bytes and vector marks that any format can lay out."""
