"""Downloads the benchmarks' upstream files, checks them against their pins, and unpacks them."""
