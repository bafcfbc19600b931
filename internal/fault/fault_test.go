package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gdfs/gdfs/proto/faultpb"
)

func TestKindAndTextSurviveTheWire(t *testing.T) {
	for i, row := range kinds {
		kind := Kind(i)
		sent := fmt.Errorf("open: %w", kind.Errorf("a name with \xff"))
		got := FromGRPC(ToGRPC(sent))
		if row.text == "" || KindOf(got) != kind || got.Error() != sent.Error() || errors.Is(got, fs.ErrExist) != (kind == Exist) ||
			row.alias != nil && !errors.Is(got, row.alias) {
			t.Errorf("kind %d arrived as kind %d, %q", kind, KindOf(got), got)
		}
	}
	if got := FromGRPC(ToGRPC(Redirect("a:1"))); Leader(got) != "a:1" || !errors.Is(got, NotLeader) {
		t.Errorf("a redirect arrived as %v", got)
	}
	if got := errors.Join(FromGRPC(ToGRPC(nil)), Decode(Encode(nil))); got != nil {
		t.Errorf("success arrived as %v", got)
	}
}

func TestForeignErrorsGetAKind(t *testing.T) {
	for err, want := range map[error]Kind{
		Decode(&faultpb.Error{Kind: 1000}):                 Other,
		FromGRPC(status.Error(codes.DeadlineExceeded, "")): Unavailable,
		FromGRPC(status.Error(codes.Unimplemented, "")):    Unsupported,
	} {
		if !errors.Is(err, want) {
			t.Errorf("got kind %d, want %d", KindOf(err), want)
		}
	}
}
