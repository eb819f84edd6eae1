#!/bin/sh
# Writes two synthetic cameras in the current folder: east.csv, west.csv, and west-truth.csv to score against.
# Of 240 vehicles, 180 pass both cameras. East has labelled one picture of the first 120, and west of the last 120.
# A vehicle makes one or two tracks at a camera, of 1 to 12 pictures each.
set -eu
awk 'function normal() { return sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand()) }
BEGIN {
  srand(1); width = 64; split("east west", cameras)
  for (v = 0; v < 240; v++) for (j = 0; j < width; j++) look[v, j] = normal()
  print "id,label" > "west-truth.csv"
  for (c = 1; c <= 2; c++) {
    file = cameras[c] ".csv"; header = "id,label,group"
    for (j = 0; j < width; j++) { header = header ",f" j; light[j] = 0.5 * normal() }
    print header > file
    for (v = 0; v < 240; v++) {
      if (v >= 180 && v % 2 == c - 1) continue
      name = v < 180 ? "vehicle-" v : "unknown"; labelled = c == 1 ? v < 120 : v >= 60 && v < 180
      for (t = int(2 * rand()); t < 2; t++) {
        for (j = 0; j < width; j++) pose[j] = 0.5 * normal()
        for (p = int(12 * rand()); p < 12; p++) {
          id = cameras[c] "-" ++pictures; line = id "," (labelled ? name : "") ",track-" (tracks + 0); labelled = 0
          for (j = 0; j < width; j++) line = line "," sprintf("%.3f", look[v, j] + light[j] + pose[j] + 0.5 * normal())
          print line > file
          if (c == 2) print id "," name > "west-truth.csv"
        }
        tracks++
      }
    }
  }
}'
