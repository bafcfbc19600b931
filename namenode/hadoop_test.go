package namenode_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/namenode/internal/clientprotocol"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// hadoopClient speaks Hadoop RPC to one port. Requests and replies are in protobuf's text format.
type hadoopClient struct {
	*testing.T
	rpc  *hadooprpc.Client
	last hadooprpc.Call
}

func dialHadoop(t *testing.T, address, user, protocol string) *hadoopClient {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	rpc, err := hadooprpc.NewClient(conn, user, protocol)
	if err != nil {
		t.Fatal(err)
	}
	return &hadoopClient{t, rpc, hadooprpc.Call{Client: rand.Text()[:16]}}
}

// messages has each method's request and reply.
var messages = map[string][2]proto.Message{
	"getFileInfo":             {&hadooppb.PathRequest{}, &hadooppb.StatusReply{}},
	"getListing":              {&hadooppb.ListRequest{}, &hadooppb.ListReply{}},
	"getBlockLocations":       {&hadooppb.LocateRequest{}, &hadooppb.LocateReply{}},
	"getContentSummary":       {&hadooppb.PathRequest{}, &hadooppb.SummaryReply{}},
	"checkAccess":             {&hadooppb.AccessRequest{}, &hadooppb.Empty{}},
	"mkdirs":                  {&hadooppb.MkdirsRequest{}, &hadooppb.Verdict{}},
	"rename":                  {&hadooppb.RenameRequest{}, &hadooppb.Verdict{}},
	"rename2":                 {&hadooppb.RenameRequest{}, &hadooppb.Empty{}},
	"delete":                  {&hadooppb.DeleteRequest{}, &hadooppb.Verdict{}},
	"concat":                  {&hadooppb.ConcatRequest{}, &hadooppb.Empty{}},
	"setPermission":           {&hadooppb.SetPermissionRequest{}, &hadooppb.Empty{}},
	"setTimes":                {&hadooppb.SetTimesRequest{}, &hadooppb.Empty{}},
	"setQuota":                {&hadooppb.SetQuotaRequest{}, &hadooppb.Empty{}},
	"setReplication":          {&hadooppb.SetReplicationRequest{}, &hadooppb.Verdict{}},
	"create":                  {&hadooppb.CreateRequest{}, &hadooppb.StatusReply{}},
	"append":                  {&hadooppb.AppendRequest{}, &hadooppb.AppendReply{}},
	"addBlock":                {&hadooppb.AddBlockRequest{}, &hadooppb.BlockReply{}},
	"abandonBlock":            {&hadooppb.AbandonBlockRequest{}, &hadooppb.Empty{}},
	"truncate":                {&hadooppb.TruncateRequest{}, &hadooppb.Verdict{}},
	"fsync":                   {&hadooppb.SyncRequest{}, &hadooppb.Empty{}},
	"complete":                {&hadooppb.CompleteRequest{}, &hadooppb.Verdict{}},
	"isFileClosed":            {&hadooppb.PathRequest{}, &hadooppb.Verdict{}},
	"recoverLease":            {&hadooppb.PathRequest{}, &hadooppb.Verdict{}},
	"createSnapshot":          {&hadooppb.PathRequest{}, &hadooppb.Empty{}},
	"getReplicaVisibleLength": {&hadooppb.VisibleLengthRequest{}, &hadooppb.LengthReply{}},
}

// call takes a method and its request, and returns the reply, without spaces, or the exception.
func (c *hadoopClient) call(text string) string {
	c.Helper()
	method, fields, _ := strings.Cut(text, " ")
	request, reply := proto.Clone(messages[method][0]), proto.Clone(messages[method][1])
	if err := prototext.Unmarshal([]byte(fields), request); err != nil {
		c.Fatal(err)
	}
	c.last.ID++
	if err := c.rpc.Invoke(c.last, method, request, reply); err != nil {
		return err.Error()
	}
	return "{" + strings.Join(strings.Fields(prototext.Format(reply)), "") + "}"
}

// expect returns what the pattern's groups have matched.
func (c *hadoopClient) expect(call, pattern string) []string {
	c.Helper()
	got := c.call(call)
	match := regexp.MustCompile(pattern).FindStringSubmatch(got)
	if match == nil {
		c.Fatalf("%s\ngot  %.2000s\nwant %s", call, got, pattern)
	}
	return match[1:]
}

func startHadoop(t *testing.T) (*minicluster.Cluster, *hadoopClient) {
	t.Parallel()
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1, Datanodes: 1}, nil)
	return cluster, dialHadoop(t, cluster.Namenodes[0].Service, conf.Account(), clientprotocol.Name)
}

const (
	yes, no, empty = `^{result:true}$`, `^{result:false}$`, `^{}$`
	newFile        = `permission {mode: 0644} holder: "h" parents: true replication: 1 block_size: 512 `
)

func TestHadoopNamespace(t *testing.T) {
	cluster, c := startHadoop(t)
	for _, step := range [][2]string{
		{`mkdirs path: "/a/b" permission {mode: 0755} parents: false`, `FileNotFoundException: /a/b: no such file`},
		{`mkdirs path: "/a/b/" permission {mode: 0x800001ed} parents: true`, yes},
		{`mkdirs path: "/a/b" permission {mode: 0700} parents: false`, yes},
		{`getFileInfo path: "/a/b"`, `type:DIRECTORYname:"".*mode:493`},
		{`getFileInfo path: "a"`, `HadoopIllegalArgumentException`},
		{`create path: "/f" flags: 2 ` + newFile, `FileNotFoundException`},
		{`create path: "/f" flags: 1 ` + newFile, `type:FILE.*replication:1block_size:512id:\d`},
		{`create path: "/a" flags: 3 ` + newFile, `FileAlreadyExistsException: /a is a directory`},
		{`create path: "/g" flags: 1 erasure_coding: "RS-6-3-1024k" ` + newFile, `UnsupportedOperationException: gdfs has no erasure coding`},
		{`create path: "/g" flags: 1 storage_policy: "COLD" ` + newFile, `UnsupportedOperationException.*COLD`},
		{`checkAccess path: "/g" rights: 0`, `FileNotFoundException`},
		{`checkAccess path: "/f" rights: 7`, empty},
		{`checkAccess path: "/f" rights: 8`, `HadoopIllegalArgumentException`},
		{`isFileClosed path: "/f"`, no},
		{`complete path: "/f" holder: "other"`, `LeaseExpiredException`},
		{`complete path: "/f" holder: ""`, `HadoopIllegalArgumentException`},
		{`complete path: "/f" holder: "h"`, yes},
		{`getFileInfo path: "/f/below"`, empty},
		{`getListing path: "/none" after: "" locate: false`, empty},
		{`getListing path: "/f" after: "" locate: true`, `^{page:{entries:{type:FILEname:"".*last_complete:true.*remaining:0`},
		{`getListing path: "/" after: "a" locate: false`, `^{page:{entries:{type:FILEname:"f"`},
		{`setTimes path: "/f" modified_ms: 5 accessed_ms: 6`, empty},
		{`setTimes path: "/f" modified_ms: -1 accessed_ms: 7`, empty},
		{`getFileInfo path: "/f"`, `modified_ms:5accessed_ms:7`},
		{`setReplication path: "/a" replication: 2`, no},
		{`rename source: "/none" target: "/g"`, no},
		{`rename source: "/a" target: "/a/b"`, no},
		{`rename source: "/f" target: "/f"`, yes},
		{`rename source: "/f" target: "/a"`, yes},
		{`rename2 source: "/a/f" target: "/a/b"`, `FileAlreadyExistsException: rename /a/f to /a/b`},
		{`setQuota path: "/a" name_quota: 9 space_quota: 0x7fffffffffffffff`, empty},
		{`setQuota path: "/a" name_quota: 1 space_quota: 1 medium: 2`, `UnsupportedOperationException`},
		{`setQuota path: "/a" name_quota: -2 space_quota: -1`, `HadoopIllegalArgumentException: a quota cannot be negative`},
		{`getContentSummary path: "/a"`, `files:1directories:2name_quota:9space:0space_quota:-1`},
		{`delete path: "/a" recursive: false`, `PathIsNotEmptyDirectoryException`},
		{`delete path: "/none" recursive: true`, no},
		{`createSnapshot path: "/a"`, `RpcNoSuchMethodException`},
	} {
		c.expect(step[0], step[1])
	}
	stranger := dialHadoop(t, cluster.Namenodes[0].Service, "stranger", clientprotocol.Name)
	stranger.expect(`delete path: "/a" recursive: true`, `AccessControlException: Permission denied: user=stranger`)
}

func TestHadoopBlockLocations(t *testing.T) {
	cluster, c := startHadoop(t)
	fsys := cluster.FS(cluster.ClientConfig(conf.Settings{conf.BlockSize.Name: "512"}))
	write := func(name string, length int) *client.Writer {
		w, err := fsys.CreateFile(name, client.CreateOptions{})
		if err == nil {
			_, err = w.Write(make([]byte, length))
		}
		if err = cmp.Or(err, w.Flush()); err != nil {
			t.Fatal(err)
		}
		return w
	}
	if err := write("/long", 1002*512+1).Close(); err != nil { // more blocks than a page holds
		t.Fatal(err)
	}
	for span, want := range map[string]int{"offset: 511 length: 2": 2, "offset: 1 length: 0xffffffffffffffff": 1003, "offset: 0xffffffffffffffff length: 1": 0} {
		blocks := c.expect(`getBlockLocations path: "/long" `+span, `^{locations:{length:513025(.*)open:falselast:.*offset:513024.*last_complete:true`)[0]
		if got := strings.Count(blocks, "blocks:"); got != want {
			t.Errorf("%s: got %d blocks, want %d", span, got, want)
		}
	}

	w := write("/open", 600)
	defer w.Close()
	last := c.expect(`getBlockLocations path: "/open" offset: 0 length: 1`,
		`^{locations:{length:512blocks.*open:truelast:{block:{pool:"gdfs"id:(\d+)stamp:(\d+).*rpc_port:(\d+).*last_complete:false`)
	datanode := dialHadoop(t, conf.Host.Get(cluster.Settings)+":"+last[2], "ana", "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol")
	datanode.expect(`getReplicaVisibleLength block {pool: "gdfs" id: `+last[0]+` stamp: `+last[1]+`}`, `^{length:88}$`)
	datanode.expect(`getReplicaVisibleLength block {pool: "gdfs" id: 1 stamp: 1}`, `ReplicaNotFoundException`)
	c.expect(`append path: "/open" holder: "h"`, `AlreadyBeingCreatedException`)
	c.expect(`recoverLease path: "/open"`, yes)

	// A length that no datanode has is not recorded, or the file could never be closed.
	c.expect(`append path: "/open" holder: "h"`, `^{last:{block:{[^}]*length:88}offset:512`)
	c.expect(`fsync path: "/open" holder: "h" last_block_length: 500`, empty)
	c.expect(`recoverLease path: "/open"`, yes)
	c.expect(`getFileInfo path: "/open"`, `length:600perm`)
}

func TestHadoopWriterRecordsWhatItHasFlushed(t *testing.T) {
	cluster, admin := startHadoop(t)
	admin.expect(`mkdirs path: "/d" permission {mode: 0777} parents: true`, yes)
	c := dialHadoop(t, cluster.Namenodes[0].Service, "ana", clientprotocol.Name)
	c.expect(`create path: "/d/f" flags: 1 `+strings.Replace(newFile, "0644", "0200", 1), `FILE`) // which its writer may not read
	addBlock := func() (block *fspb.Block, fields string) {
		added, block := c.expect(`addBlock path: "/d/f" holder: "h"`, `id:(\d+)stamp:(\d+)length:0}offset:0`), new(fspb.Block)
		if _, err := fmt.Sscan(strings.Join(added, " "), &block.Id, &block.Stamp); err != nil {
			t.Fatal(err)
		}
		return block, fmt.Sprintf(`pool: "gdfs" id: %d stamp: %d`, block.Id, block.Stamp)
	}
	_, abandoned := addBlock()
	c.expect(`abandonBlock path: "/d/f" holder: "h" block {`+abandoned+`}`, empty)
	block, _ := addBlock()

	var dialer transfer.Dialer
	defer dialer.Close()
	w, err := dialer.WriteBlock(t.Context(), block, []*fspb.Datanode{{Address: cluster.Datanodes[0].Service}})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Abort()
	if err := cmp.Or(w.Write([]byte("flushed")), w.Flush(nil, false)); err != nil {
		t.Fatal(err)
	}
	c.expect(`fsync path: "/d/f" holder: "other" last_block_length: 7`, `LeaseExpiredException`)
	c.expect(`getFileInfo path: "/d/f"`, `length:0perm`)
	c.expect(`fsync path: "/d/f" holder: "h" last_block_length: 7`, empty)
	c.expect(`getContentSummary path: "/d"`, `bytes:7files:1.*space:512`)
	c.expect(`recoverLease path: "/d/f"`, yes)
	c.expect(`getContentSummary path: "/d"`, `bytes:7files:1.*space:7`)
	c.expect(`truncate path: "/d/f" length: 7`, yes)
	c.expect(`truncate path: "/d/f" length: 5`, no)
	c.expect(`isFileClosed path: "/d/f"`, yes)
	if got, err := fs.ReadFile(cluster.FS(cluster.ClientConfig(nil)), "d/f"); string(got) != "flush" {
		t.Errorf("got %q, %v", got, err)
	}
}
