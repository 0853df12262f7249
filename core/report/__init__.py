"""Self-contained HTML reports. Start from `document.Report`."""
