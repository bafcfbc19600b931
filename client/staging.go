package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"

	"github.com/gdfs/gdfs/internal/buildid"
	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Staging is an application before its submission: an id, and a directory for the files that its containers will fetch.
// The directory is made only if something is put there, so an application that ships nothing needs no file system.
type Staging struct {
	Application string
	Nodes       []*yarnpb.Node // that it could run on
	Dir         string         // under the user's home, unless it is changed before it is made

	applications *Applications
	fsys         *FS
	prepared     func() // nil until Dir is about to be made
}

// Stage begins an application whose master is this very program. Close the result once Submit has returned.
func (a *Applications) Stage(ctx context.Context, fsys *FS) (*Staging, error) {
	cluster, err := a.New(ctx)
	if err != nil {
		return nil, err
	}
	if len(cluster.Nodes) == 0 {
		return nil, errors.New("no node manager is running; start one with `gyarn start`")
	}
	for _, node := range cluster.Nodes {
		if here := runtime.GOOS + "/" + runtime.GOARCH; node.Platform != here {
			return nil, fmt.Errorf("this program is built for %s, and node manager %s runs on %s; submit it from there", here, node.Address, node.Platform)
		}
	}
	dir := path.Join(dfspath.Home(a.user), ".staging", cluster.Application)
	return &Staging{Application: cluster.Application, Nodes: cluster.Nodes, Dir: dir, applications: a, fsys: fsys}, nil
}

// Close has the resource manager remove the directory, unless the application has been submitted. So does the end of this process.
func (s *Staging) Close() {
	if s.prepared != nil {
		s.prepared()
	}
}

// Scratch returns the submission's field of that name: Dir, or "" if it has not been made.
func (s *Staging) Scratch() string {
	if s.prepared == nil {
		return ""
	}
	return s.Dir
}

// MakeDir makes Dir, for the user alone, unless it has been called before.
func (s *Staging) MakeDir(ctx context.Context) (err error) {
	if s.prepared != nil {
		return nil
	}
	if s.prepared, err = s.applications.Prepare(ctx, s.Application, s.Dir); err != nil {
		return err
	}
	fsys := s.fsys.WithContext(ctx)
	// Not MkdirAll: its name can be foreseen, so one that exists may be another user's trap.
	if err := fsys.Mkdir(s.Dir, 0o700); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := fsys.MkdirAll(path.Dir(s.Dir), 0o777); err != nil {
		return err
	}
	return fsys.Mkdir(s.Dir, 0o700)
}

// Program ships this executable, to be found under name. It is not uploaded if it is the one that every node manager runs.
func (s *Staging) Program(ctx context.Context, name string) (*yarnpb.LocalFile, error) {
	key, err := buildid.Of(buildid.Self)
	if err != nil {
		return nil, err
	}
	program := &yarnpb.LocalFile{Name: name, Path: path.Join(s.Dir, name), Executable: true, CacheKey: key}
	if key != "" && !slices.ContainsFunc(s.Nodes, func(n *yarnpb.Node) bool { return n.Program != key }) {
		return program, nil
	}
	return program, s.upload(ctx, buildid.Self, program.Path)
}

// SideFiles ships what [FindSideFiles] has found. Each may be run, as in Hadoop, and a node fetches each once for the application.
func (s *Staging) SideFiles(ctx context.Context, files []SideFile) (staged []*yarnpb.LocalFile, err error) {
	for i, side := range files {
		name := "side-" + strconv.Itoa(i)
		file := &yarnpb.LocalFile{Name: side.Name, Path: side.Source, Archive: side.Archive, Executable: true, CacheKey: s.Application + "/" + name}
		if side.Local {
			file.Path = path.Join(s.Dir, name)
			err = s.upload(ctx, side.Source, file.Path)
		} else {
			err = s.pin(ctx, file)
		}
		if err != nil {
			return nil, err
		}
		staged = append(staged, file)
	}
	return staged, nil
}

// mostInline keeps a submission well below the resource manager's limit.
const mostInline = 16 << 10

// File ships content, to be found under name: within the launch itself, if it is small.
func (s *Staging) File(ctx context.Context, name string, content []byte) (*yarnpb.LocalFile, error) {
	if len(content) <= mostInline {
		return &yarnpb.LocalFile{Name: name, Content: content}, nil
	}
	file := &yarnpb.LocalFile{Name: name, Path: path.Join(s.Dir, name)}
	return file, s.put(ctx, bytes.NewReader(content), file.Path)
}

// pin holds a file in the cluster to its present version: nodes fetch it at different times, and must all get the same.
func (s *Staging) pin(ctx context.Context, file *yarnpb.LocalFile) error {
	now, err := s.fsys.WithContext(ctx).OpenFile(file.Path)
	if err != nil {
		return err
	}
	file.FileId, file.Length = now.Info().ID(), now.Info().Size()
	return now.Close()
}

func (s *Staging) upload(ctx context.Context, local, name string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.put(ctx, file, name)
}

func (s *Staging) put(ctx context.Context, content io.Reader, name string) error {
	if err := s.MakeDir(ctx); err != nil {
		return err
	}
	return s.fsys.WithContext(ctx).Upload(name, content, CreateOptions{})
}
