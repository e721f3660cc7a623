# Prints a title as it stands in a URL.
printf '%s\n' "$1" | tr ' ' '-'
