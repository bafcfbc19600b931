// Gjps lists the processes of a cluster on this host.
package main

import "github.com/gdfs/gdfs/cmd/internal/program"

func main() { program.Main("gjps") }
