"""The pages for fits and plans."""
