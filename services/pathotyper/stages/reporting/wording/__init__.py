"""What the report says, as plain text in parts. The page and the PDF only lay it out."""
