"""From a scanned H&E synovial biopsy to its pathotype, with the evidence."""
