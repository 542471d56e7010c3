"""The report: HTML pages, figures and a Markdown summary, made from a results folder."""
