"""Results as one offline HTML page, and as Matplotlib figures."""
