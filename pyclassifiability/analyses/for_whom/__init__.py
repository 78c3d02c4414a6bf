"""For which patients the genes help, and who needs the assay."""
