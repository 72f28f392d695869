"""Parts of a jobs scenario: the keys of each, and the model that they build."""
