"""A fit in words and charts, shared by the results page and the report."""
