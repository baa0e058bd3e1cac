"""A biopsy is uploaded, accepted and analysed, and each analysis gives a report version."""
