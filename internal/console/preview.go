package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/console/excerpt"
	"github.com/gdfs/gdfs/internal/console/ui"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/plaintext"
)

// A compressed file can be read only from its start, and may unpack to any size. These bound what one costs a daemon.
const (
	maxUnpacked     = 32 << 20
	maxRecord       = 8 << 20
	maxUnpacking    = 2 // files at once
	previewPatience = 20 * time.Second
)

// preview is one page of a file's content.
type preview struct {
	excerpt.Excerpt
	Encoding                    string // what it has been decoded from
	Note                        ui.Notice
	First, Previous, Next, Last string // URLs
	AsText                      string // the URL of the same place, if the content has been taken for binary
}

func readPreview(r *request, e *entry, view string) (*preview, error) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, previewPatience,
		fault.Unavailable.Errorf("it could not be read within %v; `gdfs dfs -text` waits longer", previewPatience))
	defer cancel()
	offset, err := r.number("offset")
	if err != nil {
		return nil, err
	}
	if r.URL.Query().Has("tail") {
		offset = excerpt.Tail
	}
	file, err := r.fsys.WithContext(ctx).OpenFile(e.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	e.FileInfo = file.Info() // which counts all that a writer has flushed
	p, source := new(preview), excerpt.Source(stored{file, e.Path})
	if view != "hex" {
		if source, err = p.decode(ctx, r.console, stored{file, e.Path}); err != nil {
			return nil, err
		}
	}
	p.Excerpt, err = excerpt.Read(source, offset, map[string]excerpt.Form{"text": excerpt.Text, "hex": excerpt.Hex}[view])
	_, known := errors.AsType[explained](err)
	if _, unread := errors.AsType[*fs.PathError](err); err != nil && p.Encoding != "" && !known && !unread && ctx.Err() == nil {
		err = explained{fault.Invalid.Errorf("%v", err), ui.Notice{Title: "It cannot be decoded as " + p.Encoding, Link: ui.Link{Text: "Show the stored bytes", URL: e.URL() + "?view=hex"}}}
	}
	if err != nil {
		return nil, err
	}
	p.link(e.URL(), view)
	return p, nil
}

// decode returns the file as `dfs -text` reads it, or else as it is stored.
func (p *preview) decode(ctx context.Context, c *Console, file stored) (excerpt.Source, error) {
	head, _, err := file.Range(0, plaintext.MagicLength)
	if err != nil {
		return nil, err
	}
	switch encoding, err := plaintext.Detect(file.name, head); {
	case err != nil:
		p.Note = ui.Notice{Tone: ui.Neutral, Title: sentence(err), Remedy: "These are its stored bytes."}
	case encoding.Sequence:
		p.Encoding = "SequenceFile"
		return &unpacked{ctx, c.unpacking, file, encoding}, nil
	case encoding.Codec != nil:
		p.Encoding = strings.TrimPrefix(encoding.Codec.Suffix, ".")
		p.Encoding = cmp.Or(map[string]string{"gz": "gzip", "bz2": "bzip2", "zst": "zstd"}[p.Encoding], p.Encoding)
		return &unpacked{ctx, c.unpacking, file, encoding}, nil
	}
	return file, nil
}

func (p *preview) link(page, view string) {
	to := func(view, name string, value any) string {
		query := url.Values{name: {fmt.Sprint(value)}}
		if view != "" {
			query.Set("view", view)
		}
		return page + "?" + query.Encode()
	}
	if p.From > 0 {
		p.First, p.Previous = to(view, "offset", 0), to(view, "offset", p.Before)
	}
	if p.More {
		p.Next, p.Last = to(view, "offset", p.After), to(view, "tail", true)
	}
	if p.Form == excerpt.Hex && view == "" {
		p.AsText = to("text", "offset", p.From)
	}
}
