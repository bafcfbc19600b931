package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing/iotest"

	"github.com/gdfs/gdfs/client"
)

// Each example starts a cluster of its own. To reach the one that `gdfs start` runs, call client.NewFS(client.Config{}).
func Example() {
	fsys, stop := startCluster()
	defer stop()

	check(fsys.MkdirAll("/notes", 0o755))
	w, err := fsys.Create("/notes/today")
	check(err)
	fmt.Fprintln(w, "buy more disks")
	check(w.Close()) // now it is on disk

	file, err := fsys.OpenFile("/notes/today")
	check(err)
	defer file.Close()
	_, err = io.Copy(os.Stdout, file)
	check(err)

	_, err = fsys.Stat("/notes/tomorrow")
	fmt.Println(errors.Is(err, fs.ErrNotExist), err)
	// Output:
	// buy more disks
	// true stat /notes/tomorrow: no such file or directory
}

// An FS works with whatever takes an io/fs.FS. Names then have no leading slash.
func ExampleFS() {
	fsys, stop := startCluster()
	defer stop()
	for _, name := range []string{"logs/api/monday", "logs/web/monday"} {
		check(fsys.Upload(name, strings.NewReader("all is well"), client.CreateOptions{Parents: true}))
	}

	check(fs.WalkDir(fsys, "logs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(fsys, name)
		fmt.Printf("%s: %s\n", name, text)
		return err
	}))
	// Output:
	// logs/api/monday: all is well
	// logs/web/monday: all is well
}

// An upload that fails leaves the old file as it was.
func ExampleFS_Upload() {
	fsys, stop := startCluster()
	defer stop()
	check(fsys.Upload("/report", strings.NewReader("first edition"), client.CreateOptions{}))

	broken := io.MultiReader(strings.NewReader("second edi"), iotest.ErrReader(errors.New("the source has failed")))
	fmt.Println(fsys.Upload("/report", broken, client.CreateOptions{Replace: true}))

	text, err := fs.ReadFile(fsys, "report")
	check(err)
	fmt.Printf("%s\n", text)
	// Output:
	// the source has failed
	// first edition
}

func ExampleFS_List() {
	fsys, stop := startCluster()
	defer stop()
	check(fsys.Mkdir("/archive", 0o750))
	check(fsys.Upload("/readme", strings.NewReader("hello"), client.CreateOptions{}))

	for info, err := range fsys.List("/") {
		check(err)
		fmt.Println(info.Mode(), info.Size(), info.Name())
	}
	// Output:
	// drwxr-x--- 0 archive
	// -rw-r--r-- 5 readme
}

func ExampleFS_Expand() {
	fsys, stop := startCluster()
	defer stop()
	for _, dir := range []string{"/sales/2024/12", "/sales/2025/01", "/sales/2025/12", "/sales/2026/12"} {
		check(fsys.MkdirAll(dir, 0o755))
	}

	matches, err := fsys.Expand("/sales/{2024,2025}/1?")
	check(err)
	for _, match := range matches {
		fmt.Println(match.Path)
	}
	// Output:
	// /sales/2024/12
	// /sales/2025/12
}

func ExampleFS_WithContext() {
	fsys, stop := startCluster()
	defer stop()

	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := fsys.WithContext(ctx).Stat("/")
	fmt.Println(err)
	// Output: stat /: context canceled
}

// A journal can be read while it is open, as far as it has been flushed. It has one writer at a time.
func ExampleWriter_Flush() {
	fsys, stop := startCluster()
	defer stop()
	check(fsys.Upload("/journal", strings.NewReader("monday\n"), client.CreateOptions{}))

	w, err := fsys.Append("/journal")
	check(err)
	fmt.Fprintln(w, "tuesday")
	check(w.Flush())
	fmt.Fprintln(w, "wednesday")

	text, err := fs.ReadFile(fsys, "journal")
	check(err)
	fmt.Printf("%s", text)
	_, err = fsys.Append("/journal")
	fmt.Println("busy:", errors.Is(err, client.ErrBusy))
	check(w.Close())
	// Output:
	// monday
	// tuesday
	// busy: true
}

// Blocks and ReadAt let a program split its work as the file is split.
func ExampleFile_Blocks() {
	fsys, stop := startCluster()
	defer stop()
	letters := strings.Repeat("a", 1024) + strings.Repeat("b", 1024) + "ccc"
	check(fsys.Upload("/letters", strings.NewReader(letters), client.CreateOptions{BlockSize: 1024}))

	file, err := fsys.OpenFile("/letters")
	check(err)
	defer file.Close()
	for block, err := range file.Blocks() {
		check(err)
		head := make([]byte, 3)
		_, err = file.ReadAt(head, block.Offset)
		check(err)
		fmt.Printf("%s: %d bytes at %d, on %d datanode\n", head, block.Length, block.Offset, len(block.Datanodes))
	}
	// Output:
	// aaa: 1024 bytes at 0, on 1 datanode
	// bbb: 1024 bytes at 1024, on 1 datanode
	// ccc: 3 bytes at 2048, on 1 datanode
}
