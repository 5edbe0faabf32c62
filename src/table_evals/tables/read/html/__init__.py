"""Tables in HTML pages, as a browser shows them."""
