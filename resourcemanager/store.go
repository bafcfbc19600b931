package resourcemanager

import (
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// The replicated keys:
//
//	t                  Term, of the latest leader
//	a application id   Application
const (
	termKey           = "t"
	applicationPrefix = "a"
)

// apply is the replicated.Machine.
func apply(tx *replicated.Tx, encoded []byte) ([]byte, error) {
	var command yarnpb.Command
	if !tx.Decode(encoded, &command) {
		return nil, nil
	}
	switch c := command.Change.(type) {
	case *yarnpb.Command_BeginTerm:
		var term yarnpb.Term
		if tx.Load(termKey, &term) {
			term.Epoch++
		}
		term.TimeMs = max(term.TimeMs+1, tx.Now())
		tx.Store(termKey, &term)
	case *yarnpb.Command_Put:
		tx.Store(applicationPrefix+c.Put.GetSubmission().GetApplication(), c.Put)
	case *yarnpb.Command_Forget:
		tx.Delete(applicationPrefix + c.Forget)
	default:
		tx.Fail(replicated.ErrUnknownCommand)
	}
	return nil, nil
}

// load returns all that is stored, as far as this member has applied it.
func (m *manager) load() (term *yarnpb.Term, applications []*yarnpb.Application, err error) {
	term = new(yarnpb.Term)
	err = m.group.View(func(tx *replicated.Tx) error {
		tx.Load(termKey, term)
		for _, value := range tx.Scan(applicationPrefix, "") {
			if record := new(yarnpb.Application); tx.Decode(value, record) {
				applications = append(applications, record)
			}
		}
		return nil
	})
	return term, applications, err
}

func (l *leader) store(command *yarnpb.Command) error {
	_, err := l.term.Apply(replicated.CallID{}, command)
	return err
}
