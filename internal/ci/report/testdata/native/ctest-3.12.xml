<?xml version="1.0" encoding="UTF-8"?>
<Site BuildName="Linux-unknown"
	BuildStamp="20261231-2111-Experimental"
	Name="host"
	Generator="ctest-3.12.3"
	Hostname="host"
	>
	<Testing>
		<StartDateTime>Dec 31 21:12 UTC</StartDateTime>
		<StartTestTime>1798751529</StartTestTime>
		<TestList>
			<Test>./adds</Test>
			<Test>./bins</Test>
			<Test>./Bins.throws</Test>
			<Test>./dies</Test>
			<Test>./exits</Test>
			<Test>./hangs</Test>
			<Test>./missing</Test>
			<Test>./off</Test>
			<Test>./skips</Test>
			<Test>./will_fail</Test>
			<Test>./no_match</Test>
			<Test>./needs_fixture</Test>
			<Test>./long</Test>
			<Test>./flaky</Test>
		</TestList>
		<Test Status="passed">
			<Name>adds</Name>
			<Path>.</Path>
			<FullName>./adds</FullName>
			<FullCommandLine>/usr/bin/echo "error: provoked on purpose"</FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00612793</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/echo "error: provoked on purpose"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>error: provoked on purpose
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>bins</Name>
			<Path>.</Path>
			<FullName>./bins</FullName>
			<FullCommandLine>/src/gtest-old "--gtest_filter=Bins.*" "--gtest_color=yes"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00659344</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-old "--gtest_filter=Bins.*" "--gtest_color=yes"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value encoding="base64" compression="gzip">eJyVVN9v2jAQfve/sJdTn8haQiFomrL1ga60Q61aROimqZqQcQ5i4djMdqD97+vEhUJVKLun5PLdd9/9yqCQkssp5JTLWgATrXIIG1OlpgItGtswmjWm5dOohISMkU8Pp9+iKL9VFmO4qpAwdACYcGFRwxmcc2nCzw6YV9hW/nC2tr/g3IOXrG0omY1P26xewBTcYkhWkfW1VZFXQo2p8EiUC66VzFG6KLT1Yr4zbCtRKW8NhMH9LVRWASvpNE03AN7urt8AoHYKuQn2EtmlGrEM2cyQqoeuffGXGC4pF4VG0n2cI7OYAv4rqOD2CdQEbIYGYUFFgSYmAFZZKmoBKZl/Z5xlwE0MzZZzNCMy5hKiveQx1F4oAvgOtXZwApRZl68kgYWBti+hWZZ62enddC/eL+GggjOtloYUcibVUpYbga+KfhwfAz4ynFuuJCy5zSBFwzT3jiOp3PBdfZaOBR5BxSXBFeha4ic+VulTuF9uJeAQqWbG5xtj+RpD4jxzTInTwahONzYgue71+y7Rm+itNJEDXvSSzvnNFnDlGqnJ5DAg09S4HTh4lb0KvycB+d/DsUh1PXWNJjtudeeNgqYy3E7+2rF+J0nWk/FR4a6G+s8nILgpj2GMQi3jj7u/aw9aXvC7fB8u+QHLRQi0Vh+H3WSYrMYK8OfuHn52fnUdYD1hDyl/huQZ7H6a1Q==</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>Bins.throws</Name>
			<Path>.</Path>
			<FullName>./Bins.throws</FullName>
			<FullCommandLine>/src/gtest-old "--gtest_filter=Bins.throws"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00704689</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-old "--gtest_filter=Bins.throws"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value encoding="base64" compression="gzip">eJyNkE9rAkEMxe/zKR6eFOtqexQ82FalUKSoPYmU/RPXoWNGZrLd9tt3dldEBUtzCslL3i9ZFMyac+xjze0Ots7uEfVza3NDQl763qX9vMo+KkmUpmpuhYaY1RKsQgdbbYQcRnjU7CPZOVt6tR6dYoPF0eYeUg9UNsfcF1ooUuveKTaYGZvEpukTf2lneU8ctCS94nAlPt9ZAag1Fu9z1LG5QCr4k23JFW+4YBprUzhST90u6Dulg2jLKLXskJFPnW4KLbaBMd1B4sRQC/UuhuaQUWOd2OwnQAHT8cvr5PnKFu0B9r7zN3QjgliJTUf97xtCsetlAeby17d+DBdzhPbDmU9Afhsvlw3yoNb6q0OaDXcw2gtlSMjYcnjzVqXCwLGzmixX6hcWvr6J====</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>dies</Name>
			<Path>.</Path>
			<FullName>./dies</FullName>
			<FullCommandLine>/src/gtest-old "--gtest_filter=*two_checks:*crashes" "--gtest_also_run_disabled_tests"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>SEGFAULT</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>0</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.0101904</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-old "--gtest_filter=*two_checks:*crashes" "--gtest_also_run_disabled_tests"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value encoding="base64" compression="gzip">eJx9UMtOAjEU3fcrznKGyCCPuGhkAeEREsMCNSwIIaVeZho7LU47o/69nQExGuJZtfeenkdXpTHKpMiFMlGMQ2FzJJ3U2lSTJ+c7rpCdtD7takoiJVtaTxzzhoKnsMFBaU8Fhmj5d7uTGclXx1uyEC4jxzbDC7ZYnf16qDXdybDbXOBK5Slhm/YFW8y13Qt92pOpVGFNTiZwybfL4x/yL9GxMsEbq+clGmybSfKTkDW1QiN+xzETSpcFsenHkaSnF9BbKbTyn7AH+FCDUAldkuMM8NYLHcWsll1nSmZQjqPbC4Nun+2VQf9fcY7oLBHjHtEgvoGQPvjVIqgcBiE4ZqPFw3RyJTiiW+QuvlJusngcjcOj3ffffwFgy5ZU====</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>exits</Name>
			<Path>.</Path>
			<FullName>./exits</FullName>
			<FullCommandLine>/usr/bin/sh "-c" "echo 'error: a &lt; b'; exit 3"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>3</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00510343</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/sh "-c" "echo 'error: a &lt; b'; exit 3"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>error: a &lt; b
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>hangs</Name>
			<Path>.</Path>
			<FullName>./hangs</FullName>
			<FullCommandLine>/usr/bin/sleep "9"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Timeout</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>0</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.204405</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/sleep "9"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value></Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="notrun">
			<Name>missing</Name>
			<Path>.</Path>
			<FullName>./missing</FullName>
			<FullCommandLine></FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Unable to find executable</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value></Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Unable to find executable: no_such_program</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="notrun">
			<Name>off</Name>
			<Path>.</Path>
			<FullName>./off</FullName>
			<FullCommandLine></FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Disabled</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value></Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Disabled</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="notrun">
			<Name>skips</Name>
			<Path>.</Path>
			<FullName>./skips</FullName>
			<FullCommandLine>/usr/bin/sh "-c" "exit 77"</FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>SKIP_RETURN_CODE=77</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/sh "-c" "exit 77"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value></Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="passed">
			<Name>will_fail</Name>
			<Path>.</Path>
			<FullName>./will_fail</FullName>
			<FullCommandLine>/src/gtest-old "--gtest_filter=Bins.throws"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.0111702</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-old "--gtest_filter=Bins.throws"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value encoding="base64" compression="gzip">eJyNkE9rAkEMxe/zKR6eFOtqexQ82FalUKSoPYmU/RPXoWNGZrLd9tt3dldEBUtzCslL3i9ZFMyac+xjze0Ots7uEfVza3NDQl763qX9vMo+KkmUpmpuhYaY1RKsQgdbbYQcRnjU7CPZOVt6tR6dYoPF0eYeUg9UNsfcF1ooUuveKTaYGZvEpukTf2lneU8ctCS94nAlPt9ZAag1Fu9z1LG5QCr4k23JFW+4YBprUzhST90u6Dulg2jLKLXskJFPnW4KLbaBMd1B4sRQC/UuhuaQUWOd2OwnQAHT8cvr5PnKFu0B9r7zN3QjgliJTUf97xtCsetlAeby17d+DBdzhPbDmU9Afhsvlw3yoNb6q0OaDXcw2gtlSMjYcnjzVqXCwLGzmixX6hcWvr6J====</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>no_match</Name>
			<Path>.</Path>
			<FullName>./no_match</FullName>
			<FullCommandLine>/usr/bin/echo "diverged"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>0</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00462311</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Fail Reason">
					<Value>Required regular expression not found.Regex=[converged
]</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/echo "diverged"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>diverged
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="notrun">
			<Name>needs_fixture</Name>
			<Path>.</Path>
			<FullName>./needs_fixture</FullName>
			<FullCommandLine></FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Fixture dependency failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value></Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Failed test dependencies: exits</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>long</Name>
			<Path>.</Path>
			<FullName>./long</FullName>
			<FullCommandLine>/usr/bin/sh "-c" "echo 'error: first'; seq 500 | xargs; echo 'error: last'; exit 1"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.0193925</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/sh "-c" "echo 'error: first'; seq 500 | xargs; echo 'error: last'; exit 1"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value encoding="base64" compression="gzip">eJwl1UtuEFEMRNE5q6gltKuqf+yGAUhISEiB/YvrMDckucft9/3j4/fHV/34+fHn75eRFVWnLt169GoOzWisiaaaU3Npbs2jeeVD5t9Yjlz5lC/5lh/5VQ5lFP7LKFVO5VJu5VFe9VBHtcpPrHqql3qrj/rqPHSOTuuMTn6hU+el89b56Hx1HbpGl3VFV3Xx+166bl2Prlf3oXt0W3d0V/epmz/n1v3ofvUcekaP9URP9Zx6Lj38tY+eV++hd/Rab/RW76n30nvrJcbWIMdBj4MgB0UOkhw0OYhyUOUgy8HcZzbmNtyW23TbbuNtvc1HvyHgePsyR8Mh4lBxyDh0HEIOJYeUQ8vJQjBHzqHnEHQoOiQdmg5Rh6pD1umKMUfZIe3Qdog71B3yDn2HwEPhOZeWOSIPlYfMQ+ch9FB6SD20HmLPtTvAHL2H4EPxIfnQfIg+VB+yD93n3mVhjvRD+yH+UH/IP/QfAAaBgWCe3SrmUBgYBocBYpAYKAaLAWPQmHfXb/ePBcTDeBgP42E8jIfxMB7Gw7OLyhwexsN4GA/jYTyMh3efd6E/N5q53eld6t3qXevd611sPIyH8XB29ZnDw3gYD+NhPIyH8TAexsPdb4Q5PIyH8TAexsN4GA/jYTx87sfEHB7Gw3gYD+NhPIyH8TAevvarYw4P42E8jIfxMB7Gw3gYD9/7eTKHh/EwHsbDeBgP42E8jIef/Y6Zw8N4GA/jYTyMh/EwHsbD737w+8XzyeMRPIJH8AgewSN4BI/gkdnTwBwewSN4BI/gETyCR/AIHvHeEObwCB7BI3gEj+CRvTR7avbWfB4b5vbc7L3Zg7MXZ08OHsEjeASPdK8Sc3gEj+ARPIJH8AgewSN45NzzxRwewSN4BI/gETyCR/AIHrn2zjGHR/AIHsEjeASP4BE8gkfuPYjM4RE8gkfwCB7BI3gEj+CRZy8nc3gEj+ARPIJH8AgewSN45N0TuzeWI4tH8SgexaN4FI/iUTyKR2ePMXN4FI/iUTyKR/EoHsWjeNR7tZnDo3gUj+JRPIpH8SgexaPZ884cHsWjeBSP4tF9A/YR2Fdgn4HPd4C5fQn2Kdi3YB8DPIpH8SgexaPnPhjM4VE8ikfxKB7Fo3gUj+LRa18W5vAoHsWjeBSP4lE8ikfx6L1PEHN4FI/iUTyKR/EoHsWjePTZt4o5PIpH8SgexaN4FI/iUTz67qO2r9rx5fv/B/fXN97bf4v2YfM=</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="passed">
			<Name>flaky</Name>
			<Path>.</Path>
			<FullName>./flaky</FullName>
			<FullCommandLine>/usr/bin/sh "-c" "rm tried || { touch tried; exit 1; }"</FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.0125399</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/usr/bin/sh "-c" "rm tried || { touch tried; exit 1; }"</Value>
				</NamedMeasurement>
				<Measurement>
					<Value></Value>
				</Measurement>
			</Results>
		</Test>
		<EndDateTime>Dec 31 21:12 UTC</EndDateTime>
		<EndTestTime>1798751530</EndTestTime>
		<ElapsedMinutes>0</ElapsedMinutes>
	</Testing>
</Site>
