package resourcemanager

import (
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// The replicated keys:
//
//	t                  Term, of the latest leader
//	a application id   Application
//	c application id   Claim
//	h application id   and then a space and the id of a container that its master of Hadoop's holds
//	l application id   News, the latest for that master
//	n address          Node, from when it attaches until it is stopped
//	x                  Exclusions
//	q                  QueueSettings
//	k                  Keys, of delegation tokens
const (
	termKey           = "t"
	applicationPrefix = "a"
	claimPrefix       = "c"
	holdingPrefix     = "h"
	newsPrefix        = "l"
	nodePrefix        = "n"
	exclusionsKey     = "x"
	queuesKey         = "q"
	keysKey           = "k"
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
		if claim := claimPrefix + c.Put.GetSubmission().GetApplication(); tx.Get(claim) != nil {
			tx.Delete(claim)
		}
		if c.Put.GetFinal() != yarnpb.State_STATE_UNKNOWN {
			dropHoldings(tx, c.Put.GetSubmission().GetApplication())
		}
	case *yarnpb.Command_News:
		applyNews(tx, c.News)
	case *yarnpb.Command_Claim:
		applyClaim(tx, c.Claim)
	case *yarnpb.Command_Forget:
		tx.Delete(applicationPrefix + c.Forget)
	case *yarnpb.Command_Enrol:
		tx.Store(nodePrefix+c.Enrol.GetAddress(), c.Enrol)
	case *yarnpb.Command_Discharge:
		tx.Delete(nodePrefix + c.Discharge)
	case *yarnpb.Command_Exclusions:
		tx.Store(exclusionsKey, c.Exclusions)
	case *yarnpb.Command_Queues:
		tx.Store(queuesKey, c.Queues)
	case *yarnpb.Command_Keys:
		tx.Store(keysKey, c.Keys)
	default:
		tx.Fail(replicated.ErrUnknownCommand)
	}
	return nil, nil
}

// state is all that is stored.
type state struct {
	term         *yarnpb.Term
	exclusions   *yarnpb.Exclusions
	queues       *yarnpb.QueueSettings // nil before the first leader
	applications []*yarnpb.Application
	nodes        []*yarnpb.Node
}

// load returns the state as far as this member has applied it.
func (m *manager) load() (state, error) {
	s := state{term: new(yarnpb.Term), exclusions: new(yarnpb.Exclusions)}
	err := m.group.View(func(tx *replicated.Tx) error {
		tx.Load(termKey, s.term)
		tx.Load(exclusionsKey, s.exclusions)
		if queues := new(yarnpb.QueueSettings); tx.Load(queuesKey, queues) {
			s.queues = queues
		}
		for _, value := range tx.Scan(nodePrefix, "") {
			if node := new(yarnpb.Node); tx.Decode(value, node) {
				s.nodes = append(s.nodes, node)
			}
		}
		for _, value := range tx.Scan(applicationPrefix, "") {
			if record := new(yarnpb.Application); tx.Decode(value, record) {
				s.applications = append(s.applications, record)
			}
		}
		return nil
	})
	return s, err
}

func (l *leader) store(command *yarnpb.Command) error {
	_, err := l.term.Apply(replicated.CallID{}, command)
	return err
}
