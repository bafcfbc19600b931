// Package webhdfs serves Hadoop's REST API for the file system on a namenode's web port.
//
// It translates each request into calls of package client, so every rule and permission check stays in the namenode,
// and any member of a group can answer. File data flows through the same port: the redirect that Hadoop sends to a
// datanode leads back here, with data=true.
package webhdfs

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/web"
)

const prefix = "/webhdfs/v1"

type operation struct {
	method string
	serve  func(*request) error
}

var operations = map[string]operation{
	"OPEN":                  {http.MethodGet, open},
	"GETFILECHECKSUM":       {http.MethodGet, getFileChecksum},
	"GETFILEBLOCKLOCATIONS": {http.MethodGet, getFileBlockLocations},
	"GETFILESTATUS":         {http.MethodGet, getFileStatus},
	"GETFILELINKSTATUS":     {http.MethodGet, getFileStatus},
	"LISTSTATUS":            {http.MethodGet, listStatus},
	"LISTSTATUS_BATCH":      {http.MethodGet, listStatusBatch},
	"GETCONTENTSUMMARY":     {http.MethodGet, getContentSummary},
	"GETQUOTAUSAGE":         {http.MethodGet, getQuotaUsage},
	"CHECKACCESS":           {http.MethodGet, checkAccess},
	"GETSTATUS":             {http.MethodGet, getStatus},
	"GETSERVERDEFAULTS":     {http.MethodGet, getServerDefaults},
	"GETHOMEDIRECTORY":      {http.MethodGet, getHomeDirectory},
	"GETTRASHROOT":          {http.MethodGet, getTrashRoot},
	"GETDELEGATIONTOKEN":    {http.MethodGet, getDelegationToken},
	"CREATE":                {http.MethodPut, create},
	"MKDIRS":                {http.MethodPut, mkdirs},
	"RENAME":                {http.MethodPut, rename},
	"SETPERMISSION":         {http.MethodPut, setPermission},
	"SETOWNER":              {http.MethodPut, setOwner},
	"SETTIMES":              {http.MethodPut, setTimes},
	"SETREPLICATION":        {http.MethodPut, setReplication},
	"SETQUOTA":              {http.MethodPut, setQuota},
	"APPEND":                {http.MethodPost, appendTo},
	"TRUNCATE":              {http.MethodPost, truncate},
	"CONCAT":                {http.MethodPost, concat},
	"DELETE":                {http.MethodDelete, remove},
}

// lacking are Hadoop's other operations, which deserve another answer than a misspelt one.
var lacking = strings.Fields(`
	GETACLSTATUS SETACL MODIFYACLENTRIES REMOVEACLENTRIES REMOVEDEFAULTACL REMOVEACL
	GETXATTRS LISTXATTRS SETXATTR REMOVEXATTR CREATESYMLINK GETLINKTARGET
	ALLOWSNAPSHOT DISALLOWSNAPSHOT CREATESNAPSHOT DELETESNAPSHOT RENAMESNAPSHOT
	GETSNAPSHOTDIFF GETSNAPSHOTDIFFLISTING GETSNAPSHOTLIST GETSNAPSHOTTABLEDIRECTORYLIST
	GETALLSTORAGEPOLICY GETSTORAGEPOLICY SETSTORAGEPOLICY UNSETSTORAGEPOLICY SATISFYSTORAGEPOLICY SETQUOTABYSTORAGETYPE
	GETECPOLICY GETECPOLICIES GETECCODECS SETECPOLICY UNSETECPOLICY ENABLEECPOLICY DISABLEECPOLICY
	RENEWDELEGATIONTOKEN CANCELDELEGATIONTOKEN GETTRASHROOTS GET_BLOCK_LOCATIONS`)

// Server answers the requests under /webhdfs/v1.
type Server struct {
	settings conf.Settings
	others   http.Handler
	clients  *web.Clients[*client.FS]
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
}

// NewServer serves the file system that settings name, and passes requests for other paths on.
// It must not stand behind an http.ServeMux: that redirects //a%20b to /a%2520b, which is another file.
func NewServer(settings conf.Settings, credential *auth.Credential, others http.Handler) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	// WebHDFS takes permissions as given: its clients have applied their own umask.
	unmasked := settings.With(conf.Settings{conf.Umask.Name: "000"})
	clients := web.NewClients(func(user string) (*client.FS, error) {
		return client.NewFS(client.Config{Settings: unmasked, Credential: credential, User: user, Patient: true})
	})
	return &Server{settings: settings, others: others, clients: clients, ctx: ctx, cancel: cancel}
}

// Close ends the requests that still run, and waits for them. Close their connections first.
func (s *Server) Close() {
	s.cancel()
	s.clients.Close()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path+"/", prefix+"/") {
		s.others.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	err := s.serve(w, r)
	if errors.Is(err, errAnswerBegun) {
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		web.DiscardBody(r)
		writeException(w, err)
	}
}

// errAnswerBegun is a failure after the status has been sent. Only a broken connection can still tell the client.
var errAnswerBegun = errors.New("the answer is incomplete")

func (s *Server) serve(w http.ResponseWriter, httpRequest *http.Request) error {
	r, err := parse(w, httpRequest)
	if err != nil {
		return err
	}
	op, err := findOperation(r.http.Method, strings.ToUpper(r.text("op")))
	if err != nil {
		return err
	}
	user, err := web.User(httpRequest)
	if err != nil {
		return err
	}
	fsys, release, err := s.clients.Acquire(unescapeName(user))
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithCancel(r.http.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	r.fsys, r.settings = fsys.WithContext(ctx), s.settings
	return op.serve(r)
}

func findOperation(method, name string) (operation, error) {
	op, known := operations[name]
	switch {
	case known && op.method == method:
		return op, nil
	case known:
		return op, badParameter("op", "%s needs the HTTP method %s, not %s", name, op.method, method)
	case name == "":
		return op, fault.Unsupported.Errorf("the request names no operation; add one, such as ?op=LISTSTATUS")
	case slices.Contains(lacking, name):
		return op, fault.Unsupported.Errorf("op=%s is not supported", name)
	}
	return op, badParameter("op", "WebHDFS has no operation %q", name)
}
