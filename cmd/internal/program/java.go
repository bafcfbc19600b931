package program

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"syscall"
	"unicode"

	"github.com/gdfs/gdfs/internal/java"
)

// runJar becomes the JVM, which so gets the signals and the streams, and gives the exit status.
func runJar(ctx context.Context, args []string) error {
	if _, err := os.Stat(args[0]); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the jar %s does not exist", args[0])
	}
	return become(java.Jar(ctx, args, os.Stderr))
}

func become(command *java.Command, err error) error {
	if err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", command.Args[0], syscall.Exec(command.Args[0], command.Args, command.Env))
}

// isClassName tells a class from a mistyped command, which has neither a package nor a capital.
// Every command comes this way, and the expression is slow to compile.
func isClassName(word string) bool {
	return (strings.Contains(word, ".") || strings.ContainsFunc(word, unicode.IsUpper)) &&
		regexp.MustCompile(`^(([\pL_$][\pL\pN_$]*\.)+[\pL_$]|\p{Lu})[\pL\pN_$]*$`).MatchString(word)
}

// orClass lets a program take the name of a Java class in place of a command.
func orClass(commands runner) runner {
	return func(ctx context.Context, args []string) error {
		if len(args) > 0 && isClassName(args[0]) && !strings.HasSuffix(args[0], ".jar") {
			return become(java.Class(ctx, args[0], args[1:], os.Stderr))
		}
		return commands(ctx, args)
	}
}

func classpath(_ context.Context, args []string) error {
	var glob bool
	err := parseFlags("gyarn classpath [--glob]", args, func(flags *flag.FlagSet) {
		flags.BoolVar(&glob, "glob", false, "list each jar in place of a wildcard")
	})
	if err != nil {
		return err
	}
	entries, err := java.ClassPath(glob)
	if err == nil {
		fmt.Println(entries)
	}
	return err
}
