"""The compiled engine over arrays, and sampling."""
