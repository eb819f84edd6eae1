#!/bin/sh
# Writes north.csv and south.csv in the current folder: two collections of digits with few labels.
# The digits of interest are 0 to 5. North labels 0 to 3 and south 2 to 5; each also labels a few others as unknown.
set -eu
hide() {
  awk -F, -v OFS=, -v labelled="$2" 'NR > 1 {
    digit = $2; seen[digit]++; $2 = ""
    if (index(labelled, digit) && seen[digit] <= 3) $2 = digit
    if (digit > 5 && seen[digit] <= 2) $2 = "unknown"
  } 1' "$(dirname "$0")/../digits/$1"
}
hide optdigits.csv 0123 > north.csv
hide mfeat.csv 2345 > south.csv
