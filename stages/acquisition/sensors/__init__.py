"""Own ship's sensors and AIS: readers that yield readings, and what makes headings and fixes of them."""
