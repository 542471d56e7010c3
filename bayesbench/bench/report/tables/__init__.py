"""Each table is declared once, and set from that as HTML, Markdown, LaTeX and CSV."""
