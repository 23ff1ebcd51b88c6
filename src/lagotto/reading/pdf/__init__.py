"""PDF files: lines from PDFium, put in reading order and joined into paragraphs."""
