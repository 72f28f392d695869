"""Lists of a cluster's hosts, as its scheduler prints them."""
