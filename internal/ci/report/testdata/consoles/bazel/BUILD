load(":script.bzl", "script_test")

script_test(name = "copies", text = "echo error: harmless")
script_test(name = "cases", text = "$SCAN --gtest_filter=Scan.copies:Scan.sums")
script_test(name = "flaky", text = "cd $STATE && $SCAN --gtest_filter=Scan.flaky", flaky = True)
script_test(name = "hangs", text = "$SCAN --gtest_filter=Dies.hangs")
