// A NestJS application, run in a second process since Jest cannot load Nest's ES modules.
import 'reflect-metadata'
import { Controller, Get, Global, type INestApplication, Injectable, Module, Param, Post } from '@nestjs/common'
import { NestFactory } from '@nestjs/core'
import { InjectModel, MongooseModule } from '@nestjs/mongoose'
import { Cache, cached, cacheEvents, cachePlugin, cacheStats, set } from 'freshgoose'
import { FreshgooseModule } from 'freshgoose/nestjs'
import { type Connection, type Model, Schema } from 'mongoose'

interface Note {
  text: string
}

const { MONGO_URL, ARCHIVE_URL, REDIS_URL } = process.env as Record<string, string>
const notesOn = (connectionName?: string) =>
  MongooseModule.forFeature([{ name: 'Note', schema: new Schema({ text: String }) }], connectionName)

@Controller()
class NotesController {
  private calls = 0

  constructor(
    @InjectModel('Note') private readonly notes: Model<Note>,
    @InjectModel('Note', 'archive') private readonly archive: Model<Note>,
    private readonly cache: Cache,
  ) {}

  @Get('main')
  async readMain() {
    return this.withHits(await this.notes.distinct('text').cache())
  }

  @Get('archive')
  async readArchive() {
    return this.withHits(await this.archive.distinct('text'))
  }

  @Get('count')
  async readCount() {
    return this.withHits(await this.countCalls())
  }

  @Post(':connection/:text')
  write(@Param('connection') connection: string, @Param('text') text: string) {
    return (connection === 'main' ? this.notes : this.archive).create({ text })
  }

  @cached({ prefix: 'calls', args: () => [] })
  async countCalls() {
    return ++this.calls
  }

  private withHits(result: unknown) {
    return { result, hits: this.cache.cacheStats().hits }
  }
}

@Injectable()
class Farewell {
  constructor(@InjectModel('Note') private readonly notes: Model<Note>) {}

  async onApplicationShutdown() {
    await this.notes.create({ text: 'farewell' })
  }
}

@Global()
@Module({ imports: [notesOn()], providers: [Farewell] })
class FarewellModule {}

@Module({ providers: [{ provide: 'REDIS_URL', useValue: REDIS_URL }], exports: ['REDIS_URL'] })
class SettingsModule {}

const cacheModules = {
  forRoot: (options: object) => FreshgooseModule.forRoot({ redis: REDIS_URL, timeout: 5000, ...options }),
  forRootAsync: (options: object) =>
    FreshgooseModule.forRootAsync({
      imports: [SettingsModule],
      inject: ['REDIS_URL'],
      useFactory: async (redis: string) => ({ redis, timeout: 5000, ...options }),
    }),
}

const apps: INestApplication[] = []
const errorCodes: string[] = []
cacheEvents.on('error', ({ code }) => errorCodes.push(code))

export async function start(method: keyof typeof cacheModules, position: 'first' | 'last', options = {}) {
  const others = [
    MongooseModule.forRoot(MONGO_URL!),
    MongooseModule.forRoot(ARCHIVE_URL!, {
      connectionName: 'archive',
      connectionFactory: (connection: Connection) => connection.plugin(cachePlugin, { auto: true }),
    }),
    notesOn(),
    notesOn('archive'),
    FarewellModule,
  ]
  const ours = cacheModules[method](options)

  @Module({ imports: position === 'first' ? [ours, ...others] : [...others, ours], controllers: [NotesController] })
  class AppModule {}

  const app = await NestFactory.create(AppModule, { logger: false, abortOnError: false })
  apps.push(app)
  await app.listen(0, '127.0.0.1')
  return app.getUrl()
}

/** Closes the newest application, and says what became of the cache. */
export async function close() {
  const { invalidations } = cacheStats()
  await apps.pop()!.close()
  const announced = cacheStats().invalidations - invalidations
  const errors = [...errorCodes]
  const cache = await set('probe', 1).then(
    () => 'open',
    ({ code }) => code,
  )
  return { announced, errors, cache }
}
