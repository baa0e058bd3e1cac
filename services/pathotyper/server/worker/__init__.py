"""The one loop behind all six services. It owns leases, retries, metrics and logs."""
