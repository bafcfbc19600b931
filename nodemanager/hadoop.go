package nodemanager

import (
	"context"
	"encoding/binary"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// hadoopDoor is the front door for a master that speaks Hadoop's ContainerManagementProtocol, on one connection.
type hadoopDoor struct {
	m       *manager
	caller  string // Java gives its attempt's id as its user's name
	trusted bool   // to be whom it names
}

func (m *manager) hadoopProtocols() hadooprpc.Protocols {
	return hadooprpc.Protocols{hadoopyarn.ContainerProtocol: func(peer hadooprpc.Peer) (hadooprpc.Methods, error) {
		d := hadoopDoor{m, peer.User, peer.Proven.Role == auth.Trusted}
		if attempt, ok := yarn.AttemptOf(peer.Proven); ok {
			d.caller = attempt.String()
		}
		return hadooprpc.Methods{
			"startContainers":      hadooprpc.Handle(d.startContainers),
			"stopContainers":       hadooprpc.Handle(d.stopContainers),
			"getContainerStatuses": hadooprpc.Handle(d.getContainerStatuses),
		}, nil
	}}
}

func (d hadoopDoor) identify(ctx context.Context) context.Context {
	if attempt, err := yarn.ParseAttempt(d.caller); err == nil && d.trusted {
		return auth.WithPeer(ctx, yarn.MasterPeer(attempt))
	}
	return ctx
}

func (d hadoopDoor) startContainers(ctx context.Context, _ hadooprpc.Call, r *hadooppb.StartContainersRequest) (*hadooppb.StartContainersReply, error) {
	reply := new(hadooppb.StartContainersReply)
	servicePort := binary.BigEndian.AppendUint32(nil, uint32(hadoopyarn.NodeID(d.m.self.Address).GetPort()))
	for _, service := range d.m.services {
		reply.Services = append(reply.Services, &hadooppb.NamedBytes{Name: new(service.Name()), Value: servicePort})
	}
	for _, start := range r.Starts {
		grant, err := hadoopyarn.GrantOf(start.Token)
		if err != nil {
			return nil, hadoopyarn.Exception("InvalidContainerException", err)
		}
		grant.Container.NodeWebAddress = d.m.self.WebAddress
		launch, err := hadoopyarn.LaunchOf(start.Launch)
		if err == nil {
			_, err = containerService{m: d.m}.Start(d.identify(ctx), &yarnpb.StartRequest{Grant: grant, Launch: launch})
		}
		if id := hadoopyarn.ContainerID(grant.Container.Id); err == nil {
			reply.Started = append(reply.Started, id)
		} else {
			reply.Failures = append(reply.Failures, containerFailure(id, err))
		}
	}
	return reply, nil
}

func (d hadoopDoor) stopContainers(ctx context.Context, _ hadooprpc.Call, r *hadooppb.ContainersRequest) (*hadooppb.StopContainersReply, error) {
	reply := new(hadooppb.StopContainersReply)
	for _, id := range r.Ids {
		if name, err := d.own(ctx, id); err == nil {
			d.m.stopForMaster(name)
			reply.Stopped = append(reply.Stopped, id)
		} else {
			reply.Failures = append(reply.Failures, containerFailure(id, err))
		}
	}
	return reply, nil
}

func (d hadoopDoor) getContainerStatuses(ctx context.Context, _ hadooprpc.Call, r *hadooppb.ContainersRequest) (*hadooppb.ContainerStatusesReply, error) {
	reply := new(hadooppb.ContainerStatusesReply)
	for _, id := range r.Ids {
		if status, err := d.statusOf(ctx, id); err == nil {
			reply.Statuses = append(reply.Statuses, status)
		} else {
			reply.Failures = append(reply.Failures, containerFailure(id, err))
		}
	}
	return reply, nil
}

func (d hadoopDoor) statusOf(ctx context.Context, id *hadooppb.ContainerID) (*hadooppb.ContainerStatus, error) {
	name, err := d.own(ctx, id)
	if err != nil {
		return nil, err
	}
	switch running, exit := d.m.stateOf(name); {
	case running != nil:
		return &hadooppb.ContainerStatus{Id: id, State: hadooppb.ContainerStatus_RUNNING.Enum(), Diagnostics: new(""), Size: hadoopyarn.Resource(running.Size)}, nil
	case exit != nil:
		return hadoopyarn.Status(exit), nil
	}
	return nil, fault.NotExist.Errorf("%s has not been started on %s, or its master has been told of its end", name, d.m.self.Address)
}

// own returns the name of a container of the caller's.
func (d hadoopDoor) own(ctx context.Context, id *hadooppb.ContainerID) (string, error) {
	container := hadoopyarn.ContainerOf(id)
	if caller, err := yarn.ParseAttempt(d.caller); err != nil || caller != container.Attempt {
		return "", fault.Permission.Errorf("%s does not belong to %s", container, d.caller)
	}
	return container.String(), requireSibling(d.identify(ctx), container.String())
}

func containerFailure(id *hadooppb.ContainerID, err error) *hadooppb.ContainerFailure {
	e := hadoopyarn.Exception("InvalidContainerException", err)
	return &hadooppb.ContainerFailure{Id: id, Exception: &hadooppb.ContainerFailure_Exception{Class: &e.Class, Message: &e.Message, Trace: new("")}}
}
