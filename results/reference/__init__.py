"""The reference records, which ship as the package `benchmark.reference_records`."""
