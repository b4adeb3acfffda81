"""Recovery of an article from a PDF: glyphs to lines, lines to blocks, blocks to passages."""
