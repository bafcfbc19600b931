// Package yarnprotocol is the resource manager's front door for Hadoop's clients and masters.
//
// Each method translates a call of ApplicationClientProtocol or ApplicationMasterProtocol to calls of the resource
// manager, and holds no rule. Hadoop's masters poll where ours keep a stream open, so the door keeps a session open
// for each between its polls.
package yarnprotocol

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Manager is what lies behind the door. Only a leader answers.
type Manager struct {
	Settings     conf.Settings
	Alone        func() bool // it is the only member of its group
	Applications yarnpb.ApplicationsServer
	Masters      yarnpb.MastersServer
	Cluster      yarnpb.ClusterServer
	Queues       yarnpb.QueuesServer
	Secret       func(ctx context.Context, application string) ([]byte, error)
	Largest      func(ctx context.Context, queue string) (*yarnpb.Resource, error)
	Begin        func(ctx context.Context, first *yarnpb.MasterUpdate) (*Session, error) // with the containers that Store has been told of
	Store        func(context.Context, *yarnpb.News) error
}

// Session is Masters.Allocate without a connection.
type Session struct {
	Open    context.Context // ends with the attempt, or with the leader's term
	Update  func(*yarnpb.MasterUpdate) error
	News    *wake.Queue[*yarnpb.Allocation]
	Outlook func() Outlook
}

// Outlook is what Hadoop's masters are told of the cluster at each poll.
type Outlook struct {
	Headroom *yarnpb.Resource
	Hosts    int
	Gone     []string // nodes that have had the application's containers, and have left with its files
}

// Door serves all connections.
type Door struct {
	Manager
	standIns map[string]*yarnpb.Registration // by type of application

	mu      sync.Mutex // guards masters
	masters map[yarn.AttemptID]*master
}

// New returns a door.
func New(m Manager) *Door {
	return &Door{Manager: m, standIns: map[string]*yarnpb.Registration{}, masters: map[yarn.AttemptID]*master{}}
}

// StandIn names who answers for the running masters of a type that have registered no address. Call it before the door serves.
func (d *Door) StandIn(applicationType, address string) {
	node := hadoopyarn.NodeID(address)
	d.standIns[applicationType] = &yarnpb.Registration{Host: node.GetHost(), Port: node.GetPort()}
}

// Protocols returns those that the door serves.
func (d *Door) Protocols() hadooprpc.Protocols {
	return hadooprpc.Protocols{hadoopyarn.ClientProtocol: d.clientMethods, hadoopyarn.MasterProtocol: d.masterMethods}
}

// Password is a hadooprpc.Passwords, for the tokens of masters.
func (d *Door) Password(ctx context.Context, identifier []byte) (none hadooprpc.Holder, _ error) {
	attempt, ok := hadoopyarn.MasterOf(identifier)
	if !ok {
		return none, &hadooprpc.Exception{Class: hadooprpc.InvalidToken, Message: "the token is not a master's"}
	}
	secret, err := d.Secret(ctx, attempt.Application.String())
	if errors.Is(err, fault.NotExist) || errors.Is(err, fault.Permission) {
		return none, &hadooprpc.Exception{Class: hadooprpc.InvalidToken, Message: err.Error()}
	} else if err != nil {
		return none, d.exception(err)
	}
	return hadooprpc.Holder{
		Password: hadoopyarn.MasterToken(attempt, secret).Password, Peer: yarn.MasterPeer(attempt), Recheck: conf.Credential.Get(d.Settings) != "",
	}, nil
}

// handle makes a method whose errors are those that YARN's clients act on.
func handle[Request any, P interface {
	*Request
	proto.Message
}, Reply proto.Message](d *Door, method func(context.Context, P) (Reply, error)) hadooprpc.Method {
	return hadooprpc.Handle(func(ctx context.Context, _ hadooprpc.Call, request P) (Reply, error) {
		reply, err := method(ctx, request)
		if err != nil {
			err = d.exception(err)
		}
		return reply, err
	})
}

// exception keeps IOExceptions for the errors that pass: a client with several managers retries any for a quarter of an hour.
func (d *Door) exception(err error) error {
	_, chosen := errors.AsType[*hadooprpc.Exception](err)
	switch kind := fault.KindOf(err); {
	case chosen, kind == fault.Unavailable, kind == fault.NotLeader && !d.Alone():
		return err
	case kind == fault.NotLeader, errors.Is(err, context.Canceled):
		return fault.Unavailable.Errorf("%v", err)
	case kind == fault.NotExist:
		return hadoopyarn.Exception("ApplicationNotFoundException", err)
	case kind == fault.Superseded:
		return hadoopyarn.Exception(attemptNotFound, err)
	}
	return hadoopyarn.Exception("YarnException", err)
}

const (
	attemptNotFound = "ApplicationAttemptNotFoundException"
	invalidAsk      = "InvalidResourceRequestException"
)

// report does not wait, since no report has version 0.
func (d *Door) report(ctx context.Context, id yarn.ApplicationID) (*yarnpb.Report, error) {
	return d.Applications.Watch(ctx, &yarnpb.WatchRequest{Application: id.String()})
}

func resourceTypes() []*hadooppb.ResourceType {
	return []*hadooppb.ResourceType{
		{Name: new(hadoopyarn.Memory), Unit: new("Mi"), Type: new(int32(0))}, {Name: new(hadoopyarn.Cores), Unit: new(""), Type: new(int32(0))},
	}
}
