package yarn

import (
	"fmt"
	"regexp"
	"testing"
)

var (
	application = ApplicationID{Time: 1700000000000, Sequence: 8}
	examples    = map[string]fmt.Stringer{
		"application_1700000000000_0008":             application,
		"application_1_12345":                        ApplicationID{1, 12345},
		"appattempt_1700000000000_0008_000009":       AttemptID{application, 9},
		"container_1700000000000_0008_02_000010":     ContainerID{AttemptID{application, 2}, 0, 10},
		"container_e03_1700000000000_0008_02_000010": ContainerID{AttemptID{application, 2}, 3, 10},
	}
)

// parseAny returns nil if no parser accepts text.
func parseAny(text string) fmt.Stringer {
	if id, err := ParseApplication(text); err == nil {
		return id
	}
	if id, err := ParseAttempt(text); err == nil {
		return id
	}
	if id, err := ParseContainer(text); err == nil {
		return id
	}
	return nil
}

func TestIDsHaveHadoopsForm(t *testing.T) {
	for text, id := range examples {
		if id.String() != text || parseAny(text) != id {
			t.Errorf("%s is written as %s and read as %v", text, id, parseAny(text))
		}
	}
}

func FuzzOnlyCanonicalIDsAreAccepted(f *testing.F) {
	for text := range examples {
		f.Add(text)
		f.Add(text + "/..")
	}
	for _, text := range []string{"", "application_1_1", "application_-1_0001", "appattempt_1_0001_-00001", "container_e00_1_0001_01_000001"} {
		f.Add(text)
	}
	form := regexp.MustCompile(`^[a-z]+(_e\d+)?(_\d+)+$`)
	f.Fuzz(func(t *testing.T, text string) {
		if id := parseAny(text); id != nil && (id.String() != text || !form.MatchString(text)) {
			t.Errorf("%q is accepted as %v", text, id)
		}
	})
}
