package history

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr/chronicle"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Chronicle tells of a job's attempts. It is empty if nothing is known of them.
func (j *Job) Chronicle() *mrpb.Chronicle {
	c := new(mrpb.Chronicle)
	if j.file != "" {
		return chronicle.Write(c, j.entries, j.Status.Maps.Done >= j.Status.Maps.Total, chronicle.MaxSize)
	}
	if proto.Unmarshal(j.Status.GetChronicle(), c) != nil {
		c.Reset()
	}
	return c
}

// maxSettingsFile is many times what Hadoop writes.
const maxSettingsFile = 8 << 20

// Settings returns those of a job that has a SettingsFile, without secrets.
func (r Reader) Settings(ctx context.Context, job *Job) (map[string]string, error) {
	var written struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	err := r.visit(ctx, func(f files) error {
		file, err := f.OpenFile(strings.TrimPrefix(job.SettingsFile, f.URI()))
		if err != nil {
			return err
		}
		defer file.Close()
		if owner := file.Info().Owner(); owner != job.Report.User {
			return fault.Invalid.Errorf("%s belongs to %q, and not to the job's user", job.SettingsFile, owner)
		}
		return xml.NewDecoder(io.LimitReader(file, maxSettingsFile)).Decode(&written)
	})
	all := map[string]string{}
	for _, p := range written.Properties {
		all[p.Name] = p.Value
	}
	return chronicle.Settings(all, math.MaxInt), err
}

var localities = map[string]mrpb.Attempt_Locality{
	"NODE_LOCAL": mrpb.Attempt_SAME_HOST, "RACK_LOCAL": mrpb.Attempt_SAME_RACK, "OFF_SWITCH": mrpb.Attempt_OTHER_RACK,
}

// enter notes the start of an attempt.
func (p parser) enter(e event) {
	entry := &chronicle.Entry{
		State: mrpb.Attempt_KILLED, Start: e.StartTime, End: e.StartTime, // unless more is said of it
		Node: net.JoinHostPort(e.TrackerName, strconv.Itoa(e.HTTPPort)), Container: e.ContainerID,
	}
	var application, sequence int64
	var letter rune
	if _, err := fmt.Sscanf(strings.ReplaceAll(e.AttemptID, "_", " "), "attempt %d %d %c %d %d", &application, &sequence, &letter, &entry.Task, &entry.Number); err != nil {
		return
	}
	if entry.Reduce = letter == 'r'; !entry.Reduce && e.Locality != nil {
		entry.Locality = localities[e.Locality.String]
	}
	p.entries[e.AttemptID], p.Job.entries = entry, append(p.Job.entries, entry)
}

// settle notes how an attempt has ended. A map whose output is lost ends twice.
func (p parser) settle(outcome yarnpb.State, e event) {
	entry := p.entries[e.AttemptID]
	if entry == nil {
		return
	}
	if entry.State != mrpb.Attempt_SUCCEEDED {
		entry.End = e.FinishTime
	}
	entry.Conclude(mrpb.Attempt_State(mrpb.Attempt_State_value[outcome.String()]), e.Error)
	input := map[bool]string{false: "BYTES_READ", true: "REDUCE_SHUFFLE_BYTES"}[entry.Reduce]
	for _, group := range e.Counters.Groups {
		for _, c := range group.Counts {
			if c.Name == input {
				entry.Input = c.Value
			}
		}
	}
}
