package webhdfs_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/test/minicluster"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestRanges(t *testing.T) {
	s, data := start(t, 1), noise(3<<20+5)
	s.expect("PUT /f?op=CREATE&blocksize=1048576", data, 201, "")
	for _, span := range [][2]int{{0, len(data)}, {1, 0}, {1<<20 - 3, 7}, {511, 2 << 20}, {3 << 20, 100}, {len(data), 1}} {
		offset, length := span[0], span[1]
		got := s.do(fmt.Sprintf("GET /f?op=OPEN&offset=%d&length=%d", offset, length), "")
		if got.status != http.StatusOK || got.body != data[offset:min(len(data), offset+length)] {
			t.Errorf("%d bytes from %d: status %d and %d bytes, which are not the file's", length, offset, got.status, len(got.body))
		}
	}
}

func TestRedirectsKeepTheClientsHost(t *testing.T) {
	s := start(t, 1)
	s.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	const want = "http://localhost:1234/webhdfs/v1/a%20b%0A?data=true&op=CREATE&user.name=x%26y"
	throughTunnel := func(line string) reply {
		request := s.request(line, "")
		request.Host = "localhost:1234"
		return s.send(request)
	}
	if got := throughTunnel("PUT /a%20b%0A?op=CREATE&user.name=x%26y"); got.status != 307 || got.header.Get("Location") != want {
		t.Errorf("got %v", got)
	}
	got := throughTunnel("PUT /a%20b%0A?op=CREATE&user.name=x%26y&noredirect=true")
	if got.status != 200 || got.body != `{"Location":"`+want+"\"}\n" {
		t.Errorf("with noredirect, got %v", got)
	}
	if names := s.listRoot(); len(names) > 0 {
		t.Errorf("a first step has created %q", names)
	}
}

func TestBrowsersNeverRunStoredData(t *testing.T) {
	s := start(t, 1)
	s.expect("PUT /page.html?op=CREATE", "<html><script>alert(1)</script>", 201, "")
	header := s.do("GET /page.html?op=OPEN", "").header
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "Content-Disposition": "attachment",
		"X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		if got := header.Get(name); got != want {
			t.Errorf("%s is %q, not %q", name, got, want)
		}
	}
}

// beginUpload returns once the namenode knows of an upload. Its status arrives when body is closed, and is 0 if there is none.
func (s *site) beginUpload(target string) (body *io.PipeWriter, status <-chan int) {
	files, result := s.files(), make(chan int, 1)
	request := s.request("PUT "+target+"?op=CREATE&overwrite=true&data=true", "")
	request.Body, body = io.Pipe()
	go func() {
		defer close(result)
		if response, err := s.http.Do(request); err == nil {
			response.Body.Close()
			result <- response.StatusCode
		}
	}()
	_, err := io.WriteString(body, noise(1<<20))
	s.must(err)
	minicluster.Eventually(s.t, "the upload has begun", func() bool { return s.files() > files })
	return body, result
}

// files counts those without a name yet, too.
func (s *site) files() int64 {
	usage, err := s.fsys.Usage("/")
	s.must(err)
	return usage.Files
}

func TestBrokenUploadLeavesNothing(t *testing.T) {
	s := start(t, 1)
	s.expect("PUT /old?op=CREATE", "as it was", 201, "")
	for _, target := range []string{"/new", "/old"} {
		body, status := s.beginUpload(target)
		body.CloseWithError(errors.New("the source has failed"))
		<-status
		minicluster.Eventually(t, "the upload is given up", func() bool { return s.files() == 1 })
	}
	if names := s.listRoot(); !slices.Equal(names, []string{"old"}) {
		t.Errorf("the root has %q", names)
	}
	s.expect("GET /old?op=OPEN", "", 200, "as it was")
}

func TestUploadOutlivesItsClientsPlaceInTheCache(t *testing.T) {
	s := start(t, 1)
	body, status := s.beginUpload("/f")
	for i := range 100 {
		s.expect(fmt.Sprint("GET /?op=GETFILESTATUS&user.name=user", i), "", 200, "DIRECTORY")
	}
	body.Close()
	if got := <-status; got != http.StatusCreated {
		t.Errorf("the upload got status %d", got)
	}
	s.expect("GET /f?op=GETFILESTATUS", "", 200, `"length":1048576`)
}

func TestUnreadableDataIsNeverASuccess(t *testing.T) {
	s := start(t, 1)
	s.expect("PUT /f?op=CREATE&blocksize=1048576&data=true", strings.Repeat("x", 48<<20), 201, "")
	response, err := s.http.Do(s.request("GET /f?op=OPEN", ""))
	s.must(err)
	defer response.Body.Close()
	s.Datanodes[0].Stop() // the sockets' buffers hold only a part of the file
	if n, err := io.Copy(io.Discard, response.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the download ended after %d bytes with %v", n, err)
	}
	s.expect("GET /f?op=OPEN&data=true", "", 403, "blk_")
}
