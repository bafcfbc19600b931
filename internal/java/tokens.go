package java

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// TokenVariable names the file of tokens that Hadoop's clients read at their start.
const TokenVariable = "HADOOP_TOKEN_FILE_LOCATION"

// WriteTokens fetches a token from the namenodes and one from the resource managers, and returns when they end.
// A lifetime of 0 is the longest. A scheduler that is down is worth only a warning, since a cluster need have none.
func WriteTokens(ctx context.Context, site conf.Settings, credential *auth.Credential, path string, lifetime time.Duration, warnings io.Writer) (time.Time, error) {
	var file hadoopyarn.Credentials
	add := func(d *tokenpb.Delegation, kind string, services ...string) {
		for _, service := range services {
			file.Tokens = append(file.Tokens, hadoopyarn.AliasedToken{Alias: kind + " " + service, Token: token.Token(d.Token).Hadoop(kind, service)})
		}
	}
	fetch := func(describe func(conf.Settings, *auth.Credential) (rpc.GroupConfig, error)) (*tokenpb.Delegation, []string, error) {
		config, err := describe(site, credential)
		if err != nil {
			return nil, nil, err
		}
		group, err := rpc.NewGroup(config)
		if err != nil {
			return nil, nil, err
		}
		defer group.Close()
		request := &tokenpb.DelegateRequest{User: credential.User(), LifetimeMs: lifetime.Milliseconds()}
		d, err := rpc.Call(ctx, group, tokenpb.NewTokensClient, tokenpb.TokensClient.Delegate, request)
		return d, serviceNames(ctx, config.Addresses), err
	}
	files, services, err := fetch(rpc.Namenodes)
	if err != nil {
		return time.Time{}, err
	}
	if conf.HasNameservice(site) {
		services = append(services, "ha-hdfs:"+conf.DefaultFS.Get(site))
	}
	add(files, "HDFS_DELEGATION_TOKEN", services...)
	switch scheduler, services, err := fetch(rpc.Managers); {
	case errors.Is(err, client.ErrUnavailable):
		fmt.Fprintf(warnings, "warning: the tokens are for files alone: %v\n", err)
	case err != nil:
		return time.Time{}, err
	default:
		add(scheduler, "RM_DELEGATION_TOKEN", strings.Join(services, ","))
		add(scheduler, "MR_DELEGATION_TOKEN", services...) // each serves the history of jobs
	}
	return time.UnixMilli(files.ExpiresMs), durable.WriteFile(path, file.Encode())
}

// serviceNames returns all that Java may look for: by default an IP address and a port, and otherwise the host's name.
func serviceNames(ctx context.Context, addresses []string) (names []string) {
	for _, address := range addresses {
		host, number, _ := net.SplitHostPort(address)
		ips, _ := net.DefaultResolver.LookupHost(ctx, host) // a member may be gone
		for _, name := range append(ips, host) {
			names = append(names, name+":"+number)
		}
	}
	return distinct(names)
}

// fetchTokens gives a program of a secured cluster its tokens, unless it has been given some.
func (p *program) fetchTokens(ctx context.Context) {
	if p.credential == nil || os.Getenv(TokenVariable) != "" {
		return
	}
	path := filepath.Join(p.cache, fmt.Sprintf("tokens-%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q", p.credential.User(), p.site))))
	expires, err := WriteTokens(ctx, p.site, p.credential, path, 0, p.warnings)
	if err != nil {
		fmt.Fprintf(p.warnings, "warning: the program gets no tokens for the cluster: %v\n", err)
		return
	}
	if p.credential.Self().Application != "" {
		fmt.Fprintf(p.warnings, "warning: a container's tokens end with its credential, at %s; submit a longer job from outside a container\n", expires.Format(time.TimeOnly))
	}
	p.tokens = path
}
