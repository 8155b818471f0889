package rules_test

import (
	"fmt"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

func Example() {
	host := options.String("host").Describe("The server's name.")
	port := options.Int("port").Default(5432)
	mode := options.Enum("mode", "append", "upsert").Default("append")
	rule := rules.New().
		Required(host, rules.NotBlank(host)).
		Optional(port, rules.GreaterOrEqual(port, 1).And(rules.LessOrEqual(port, 65535))).
		Conditional(rules.When(mode, "upsert"), options.List("primary_key")).
		MustBuild()

	cfg := options.NewConfig(options.Entry{Key: "host", Value: options.StringValue("db")})
	fmt.Println(rule.Validate(cfg), host.Get(cfg), port.Get(cfg))
	fmt.Println(rule.Validate(cfg.With(options.Entry{Key: "mode", Value: options.StringValue("UPSERT")})))
	// Output:
	// <nil> db 5432
	// ErrorCode:[API-02], ErrorDescription:[Option item validate failed] -
	// Option validation failed (1 error):
	//   [1] option: 'primary_key'
	//       type: conditional
	//       constraint: required because ['mode' == upsert] is true
}
