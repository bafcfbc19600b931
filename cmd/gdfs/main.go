// Gdfs runs and uses the file system.
package main

import "github.com/gdfs/gdfs/cmd/internal/program"

func main() { program.Main("gdfs") }
