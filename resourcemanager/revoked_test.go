package resourcemanager

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

func TestMastersTokenLastsOnlyAsLongAsItMayLinger(t *testing.T) {
	l := &leader{manager: new(manager)}
	for ago, want := range map[time.Duration]error{0: nil, maxLinger + time.Second: fault.Permission} {
		record := &yarnpb.Application{Submission: new(yarnpb.Submission), Final: yarnpb.State_SUCCEEDED, FinishedMs: time.Now().Add(-ago).UnixMilli()}
		if err := l.checkMasterTokens(record); !errors.Is(err, want) {
			t.Errorf("%v after its end it gets %v", ago, err)
		}
	}
}

func TestApplicationsSubmitOneAnotherOnlySoDeep(t *testing.T) {
	l, submitter := &leader{manager: new(manager)}, auth.Peer{Role: auth.User}
	for count := 1; count <= maxSerials+1; count++ {
		submitter.Serials = append(submitter.Serials, strconv.Itoa(count), "1") // one node may come up many times
		if err := l.vouch(&yarnpb.Application{Submission: new(yarnpb.Submission)}, submitter); (err == nil) != (count <= maxSerials) {
			t.Errorf("%d serials give %v", count, err)
		}
	}
}
