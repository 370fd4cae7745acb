<?xml version="1.0" encoding="UTF-8"?>
<Site BuildName="Linux-unknown"
	BuildStamp="20261231-2113-Experimental"
	Name="host"
	Generator="ctest-4.4.4"
	Hostname="host"
	>
	<Testing>
		<StartDateTime>Dec 31 21:13 UTC</StartDateTime>
		<StartTestTime>1798751595</StartTestTime>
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
			<StartTestTime>1798751595.653426</StartTestTime>
			<Results>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.002339</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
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
			<FullCommandLine>/src/gtest-new "--gtest_filter=Bins.*" "--gtest_color=yes"</FullCommandLine>
			<StartTestTime>1798751595.660787</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.003897</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-new "--gtest_filter=Bins.*" "--gtest_color=yes"</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Running main() from /googletest/src/gtest_main.cc
[NON-XML-CHAR-0x1B][0;33mNote: Google Test filter = Bins.*
[NON-XML-CHAR-0x1B][m[NON-XML-CHAR-0x1B][0;32m[==========] [NON-XML-CHAR-0x1B][mRunning 4 tests from 1 test suite.
[NON-XML-CHAR-0x1B][0;32m[----------] [NON-XML-CHAR-0x1B][mGlobal test environment set-up.
[NON-XML-CHAR-0x1B][0;32m[----------] [NON-XML-CHAR-0x1B][m4 tests from Bins
[NON-XML-CHAR-0x1B][0;32m[ RUN      ] [NON-XML-CHAR-0x1B][mBins.adds
[NON-XML-CHAR-0x1B][0;32m[       OK ] [NON-XML-CHAR-0x1B][mBins.adds (0 ms)
[NON-XML-CHAR-0x1B][0;32m[ RUN      ] [NON-XML-CHAR-0x1B][mBins.two_checks
gtest.cc:6: Failure
Expected equality of these values:
  total()
    Which is: 12
  13
bin 3

gtest.cc:6: Failure
Expected: (total()) &lt; (4), actual: 12 vs 4

[NON-XML-CHAR-0x1B][0;31m[  FAILED  ] [NON-XML-CHAR-0x1B][mBins.two_checks (0 ms)
[NON-XML-CHAR-0x1B][0;32m[ RUN      ] [NON-XML-CHAR-0x1B][mBins.throws
unknown file: Failure
C++ exception with description "no such table" thrown in the test body.

[NON-XML-CHAR-0x1B][0;31m[  FAILED  ] [NON-XML-CHAR-0x1B][mBins.throws (0 ms)
[NON-XML-CHAR-0x1B][0;32m[ RUN      ] [NON-XML-CHAR-0x1B][mBins.skips
gtest.cc:8: Skipped
no card

[NON-XML-CHAR-0x1B][0;32m[  SKIPPED ] [NON-XML-CHAR-0x1B][mBins.skips (0 ms)
[NON-XML-CHAR-0x1B][0;33m[ DISABLED ] [NON-XML-CHAR-0x1B][mBins.DISABLED_off
[NON-XML-CHAR-0x1B][0;33m[ DISABLED ] [NON-XML-CHAR-0x1B][mBins.DISABLED_crashes
[NON-XML-CHAR-0x1B][0;32m[----------] [NON-XML-CHAR-0x1B][m4 tests from Bins (0 ms total)

[NON-XML-CHAR-0x1B][0;32m[----------] [NON-XML-CHAR-0x1B][mGlobal test environment tear-down
[NON-XML-CHAR-0x1B][0;32m[==========] [NON-XML-CHAR-0x1B][m4 tests from 1 test suite ran. (0 ms total)
[NON-XML-CHAR-0x1B][0;32m[  PASSED  ] [NON-XML-CHAR-0x1B][m1 test.
[NON-XML-CHAR-0x1B][0;32m[  SKIPPED ] [NON-XML-CHAR-0x1B][m1 test, listed below:
[NON-XML-CHAR-0x1B][0;32m[  SKIPPED ] [NON-XML-CHAR-0x1B][mBins.skips
[NON-XML-CHAR-0x1B][0;31m[  FAILED  ] [NON-XML-CHAR-0x1B][m2 tests, listed below:
[NON-XML-CHAR-0x1B][0;31m[  FAILED  ] [NON-XML-CHAR-0x1B][mBins.two_checks
[NON-XML-CHAR-0x1B][0;31m[  FAILED  ] [NON-XML-CHAR-0x1B][mBins.throws

 2 FAILED TESTS
[NON-XML-CHAR-0x1B][0;33m  YOU HAVE 2 DISABLED TESTS

[NON-XML-CHAR-0x1B][m
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>Bins.throws</Name>
			<Path>.</Path>
			<FullName>./Bins.throws</FullName>
			<FullCommandLine>/src/gtest-new "--gtest_filter=Bins.throws"</FullCommandLine>
			<StartTestTime>1798751595.668920</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.003578</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-new "--gtest_filter=Bins.throws"</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Running main() from /googletest/src/gtest_main.cc
Note: Google Test filter = Bins.throws
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Bins
[ RUN      ] Bins.throws
unknown file: Failure
C++ exception with description "no such table" thrown in the test body.

[  FAILED  ] Bins.throws (0 ms)
[----------] 1 test from Bins (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Bins.throws

 1 FAILED TEST
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>dies</Name>
			<Path>.</Path>
			<FullName>./dies</FullName>
			<FullCommandLine>/src/gtest-new "--gtest_filter=*two_checks:*crashes" "--gtest_also_run_disabled_tests"</FullCommandLine>
			<StartTestTime>1798751595.676306</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>SEGFAULT</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>0</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.003351</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-new "--gtest_filter=*two_checks:*crashes" "--gtest_also_run_disabled_tests"</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Running main() from /googletest/src/gtest_main.cc
Note: Google Test filter = *two_checks:*crashes
[==========] Running 2 tests from 1 test suite.
[----------] Global test environment set-up.
[----------] 2 tests from Bins
[ RUN      ] Bins.two_checks
gtest.cc:6: Failure
Expected equality of these values:
  total()
    Which is: 12
  13
bin 3

gtest.cc:6: Failure
Expected: (total()) &lt; (4), actual: 12 vs 4

[  FAILED  ] Bins.two_checks (0 ms)
[ RUN      ] Bins.DISABLED_crashes
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>exits</Name>
			<Path>.</Path>
			<FullName>./exits</FullName>
			<FullCommandLine>/usr/bin/sh "-c" "echo 'error: a &lt; b'; exit 3"</FullCommandLine>
			<StartTestTime>1798751595.681987</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>3</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.001667</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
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
			<StartTestTime>1798751595.887708</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Timeout</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>0</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.202196</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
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
				<NamedMeasurement type="text/string" name="Environment">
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
			<StartTestTime>1798751596.090427</StartTestTime>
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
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
			<FullCommandLine>/src/gtest-new "--gtest_filter=Bins.throws"</FullCommandLine>
			<StartTestTime>1798751596.092583</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.003623</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>/src/gtest-new "--gtest_filter=Bins.throws"</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Running main() from /googletest/src/gtest_main.cc
Note: Google Test filter = Bins.throws
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Bins
[ RUN      ] Bins.throws
unknown file: Failure
C++ exception with description "no such table" thrown in the test body.

[  FAILED  ] Bins.throws (0 ms)
[----------] 1 test from Bins (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Bins.throws

 1 FAILED TEST
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>no_match</Name>
			<Path>.</Path>
			<FullName>./no_match</FullName>
			<FullCommandLine>/usr/bin/echo "diverged"</FullCommandLine>
			<StartTestTime>1798751596.098586</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>0</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.001893</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Fail Reason">
					<Value>Required regular expression not found. Regex=[converged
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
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
			<StartTestTime>1798751596.105688</StartTestTime>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.004658</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>error: first
1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138 139 140 141 142 143 144 145 146 147 148 149 150 151 152 153 154 155 156 157 158 159 160 161 162 163 164 165 166 167 168 169 170 171 172 173 174 175 176 177 178 179 180 181 182 183 184 185 186 187 188 189 190 191 192 193 194 195 196 197 198 199 200 201 202 203 204 205 206 207 208 209 210 211 212 213 214 215 216 217 218 219 220 221 222 223 224 225 226 227 228 229 230 231 232 233 234 235 236 237 238 239 240 241 242 243 244 245 246 247 248 249 250 251 252 253 254 255 256 257 258 259 260 261 262 263 264 265 266 267 268 269 270 271 272 273 274 275 276 277 278 279 280 281 282 283 284 285 286 287 288 289 290 291 292 293 294 295 296 297 298 299 300 301 302 303 304 305 306 307 308 309 310 311 312 313 314 315 316 317 318 319 320 321 322 323 324 325 326 327 328 329 330 331 332 333 334 335 336 337 338 339 340 341 342 343 344 345 346 347 348 349 350 351 352 353 354 355 356 357 358 359 360 361 362 363 364 365 366 367 368 369 370 371 372 373 374 375 376 377 378 379 380 381 382 383 384 385 386 387 388 389 390 391 392 393 394 395 396 397 398 399 400 401 402 403 404 405 406 407 408 409 410 411 412 413 414 415 416 417 418 419 420 421 422 423 424 425 426 427 428 429 430 431 432 433 434 435 436 437 438 439 440 441 442 443 444 445 446 447 448 449 450 451 452 453 454 455 456 457 458 459 460 461 462 463 464 465 466 467 468 469 470 471 472 473 474...
[This part of the test output was removed since it exceeds the threshold of 1800 bytes.]
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="passed">
			<Name>flaky</Name>
			<Path>.</Path>
			<FullName>./flaky</FullName>
			<FullCommandLine>/usr/bin/sh "-c" "rm tried || { touch tried; exit 1; }"</FullCommandLine>
			<StartTestTime>1798751596.114806</StartTestTime>
			<Results>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.003027</Value>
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
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value></Value>
				</Measurement>
			</Results>
		</Test>
		<EndDateTime>Dec 31 21:13 UTC</EndDateTime>
		<EndTestTime>1798751596</EndTestTime>
		<ElapsedMinutes>0</ElapsedMinutes>
	</Testing>
</Site>
