"""What any program needs: errors, warnings, the console, exit statuses, locks and safe writes."""
