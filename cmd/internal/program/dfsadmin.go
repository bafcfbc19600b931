package program

import (
	"context"
	"os"

	"github.com/gdfs/gdfs/internal/shell"
)

func dfsadmin(ctx context.Context, args []string) error {
	return shell.RunAdmin(ctx, args, shell.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}
