package shuffle

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
)

// stallTimeout is how long a node may send nothing before its output counts as lost.
const stallTimeout = 10 * time.Second

// Fetcher gets the map output of one job.
type Fetcher struct {
	job    string
	key    []byte
	client http.Client
}

// NewFetcher returns a fetcher that the caller must Close.
func NewFetcher(job string, key []byte) *Fetcher {
	return &Fetcher{job, key, http.Client{Transport: &http.Transport{DisableCompression: true}}}
}

// Close drops its connections.
func (f *Fetcher) Close() { f.client.CloseIdleConnections() }

// Fetch passes one partition of one attempt's output to take, which must read all of it.
func (f *Fetcher) Fetch(ctx context.Context, node, attempt string, partition int, take func(segment io.Reader, length int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fault.Unavailable.Errorf("%s has sent nothing for %v", node, stallTimeout)) })
	defer stall.Stop()
	response, err := f.get(ctx, node, fmt.Sprintf("/mapOutput?job=%s&reduce=%d&map=%s", f.job, partition, attempt))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := bufio.NewReaderSize(watched{response.Body, stall}, 256)
	named, err := readString(body)
	var numbers [3]int64 // stored length, raw length, partition
	for i := 0; i < len(numbers) && err == nil; i++ {
		numbers[i], err = readNumber(body)
	}
	if err != nil || named != attempt || numbers[2] != int64(partition) || numbers[0] > response.ContentLength {
		return errMalformed
	}
	return take(io.LimitReader(body, numbers[0]), numbers[0])
}

func (f *Fetcher) get(ctx context.Context, node, uri string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+node+uri, nil)
	if err != nil {
		return nil, err
	}
	_, nodePort, _ := net.SplitHostPort(node)
	proof := sign(f.key, nodePort+uri)
	setVersion(request.Header)
	request.Header.Set("UrlHash", proof)
	response, err := f.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK && response.Header.Get("ReplyHash") == sign(f.key, proof) {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxString))
	return nil, fmt.Errorf("%s answered %s: %s", node, response.Status, strings.TrimSpace(string(text)))
}

// watched runs a timer only while it waits for data, since its reader may have long work of its own to do.
type watched struct {
	io.Reader
	stall *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.stall.Reset(stallTimeout)
	defer w.stall.Stop()
	return w.Reader.Read(p)
}
