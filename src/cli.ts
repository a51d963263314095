#!/usr/bin/env node
import { command } from './entry/command.ts'
import { exitAfter } from './entry/process.ts'

exitAfter(() => command(process.argv.slice(2)))
