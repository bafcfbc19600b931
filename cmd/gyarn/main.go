// Gyarn runs the scheduler, and jobs on it.
package main

import "github.com/gdfs/gdfs/cmd/internal/program"

func main() { program.Main("gyarn") }
