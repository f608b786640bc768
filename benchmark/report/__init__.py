"""From records to statistics, tables and plots. Nothing here imports torch."""
