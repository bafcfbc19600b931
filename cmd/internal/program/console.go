package program

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/internal/web"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// consoleLink calls no daemon: the credential signs the link.
func consoleLink(_ context.Context, args []string) error {
	operands, err := parseOperands("gdfs console [WEB-ADDRESS]", args, 1, noFlags)
	if err != nil {
		return err
	}
	settings, credential, err := loadCredential()
	if err != nil {
		return err
	}
	address := conf.NamenodeWebAddress.Get(settings)
	if len(operands) > 0 {
		address = webAddress(operands[0])
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return cli.Usagef("%s is not the HOST:PORT of a daemon's web port", address)
	}
	link := conf.WebURL(settings, address)
	if credential != nil {
		text, err := token.ForWeb(credential, tokenpb.Claim_LOGIN, linkLife)
		if err != nil {
			return err
		}
		link += web.LoginPath + "?token=" + text
		fmt.Fprintf(os.Stderr, "For %g minutes, this link logs anybody in as %s:\n", linkLife.Minutes(), credential.User())
	}
	fmt.Println(link)
	return nil
}

// webAddress takes a URL for its host and port.
func webAddress(text string) string {
	address, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(text, "http://"), "https://"), "/")
	return address
}
