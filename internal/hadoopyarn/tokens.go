package hadoopyarn

import (
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// MasterTokenKind is the kind of the token with which a master calls the resource manager.
const MasterTokenKind = "YARN_AM_RM_TOKEN"

// token has an identifier in Hadoop's layout, which Java decodes when it logs one.
func token(kind, service string, identifier proto.Message, password []byte) *hadooppb.Token {
	encoded, _ := proto.Marshal(identifier) // no identifier has a required field
	return &hadooppb.Token{Kind: &kind, Service: &service, Identifier: encoded, Password: password}
}

// MasterToken returns an attempt's token. It follows from the application's secret alone, so every leader knows it.
// Its service is left to the master, which fills in the addresses that it has.
func MasterToken(attempt yarn.AttemptID, secret []byte) *hadooppb.Token {
	return token(MasterTokenKind, "", &hadooppb.MasterIdentifier{Attempt: AttemptID(attempt)}, yarn.Password(secret, attempt.String()))
}

// MasterOf returns the attempt that the identifier of a MasterToken names.
func MasterOf(identifier []byte) (attempt yarn.AttemptID, ok bool) {
	var decoded hadooppb.MasterIdentifier
	if proto.Unmarshal(identifier, &decoded) != nil {
		return attempt, false
	}
	attempt = AttemptOf(decoded.Attempt)
	return attempt, attempt.Number > 0
}

func nodeIdentifier(c *yarnpb.Container) *hadooppb.NodeIdentifier {
	return &hadooppb.NodeIdentifier{Attempt: ContainerID(c.Id).Attempt, Node: NodeID(c.Node), User: &c.User, VouchedMs: &c.VouchedMs, Serials: c.Serials}
}

// NodePassword returns that of the NodeToken which comes with a container. It covers the whole identifier.
func NodePassword(key []byte, c *yarnpb.Container) []byte {
	identifier, _ := proto.Marshal(nodeIdentifier(c)) // it has no required field
	return yarn.Password(key, string(identifier))
}

// NodeToken returns the token without which a master does not dial a container's node. Only in a secured cluster has it a password.
func NodeToken(grant *yarnpb.Grant) *hadooppb.AllocateReply_NodeToken {
	c := grant.Container
	identifier := nodeIdentifier(c)
	return &hadooppb.AllocateReply_NodeToken{Node: identifier.Node, Token: token("NMToken", c.Node, identifier, append([]byte{}, grant.NodePassword...))}
}

// Container returns Hadoop's form of a grant, whose token is all that comes back with the request to start it.
func Container(grant *yarnpb.Grant) *hadooppb.Container {
	c := grant.Container
	identifier := &hadooppb.ContainerIdentifier{
		Id: ContainerID(c.Id), Node: &c.Node, User: &c.User, Size: Resource(c.Size), Priority: Priority(c.Priority), CreatedMs: &c.VouchedMs,
		Serials: c.Serials,
	}
	return &hadooppb.Container{
		Id: identifier.Id, Node: NodeID(c.Node), NodeWebAddress: &c.NodeWebAddress, Size: identifier.Size, Priority: identifier.Priority,
		Token: token("ContainerToken", c.Node, identifier, grant.Signature),
	}
}

// GrantOf returns the grant in a container's token, but for the node's web address. Its signature is not checked.
func GrantOf(token *hadooppb.Token) (*yarnpb.Grant, error) {
	var c hadooppb.ContainerIdentifier
	if proto.Unmarshal(token.GetIdentifier(), &c) != nil || c.Id == nil {
		return nil, fault.Invalid.Errorf("to start a container, pass the token that came with it")
	}
	size, err := SizeOf(c.Size)
	return &yarnpb.Grant{Signature: token.Password, Container: &yarnpb.Container{
		Id: ContainerOf(c.Id).String(), Node: c.GetNode(), User: c.GetUser(), Size: size, Priority: c.Priority.GetValue(),
		VouchedMs: c.GetCreatedMs(), Serials: c.Serials,
	}}, err
}
